#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void QC_NAME(unmap_weights)(const void *weights) {
  if (weights)
    munmap((void *)(uintptr_t)weights, QC_WEIGHTS_BYTES);
}

const void *QC_NAME(map_weights)(const char *path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return NULL;
  struct stat facts;
  const int has_size = fstat(file, &facts) == 0 && facts.st_size == QC_WEIGHTS_BYTES;
  const void *weights =
      has_size ? mmap(NULL, QC_WEIGHTS_BYTES, PROT_READ, MAP_PRIVATE, file, 0) : NULL;
  const int problem = weights == MAP_FAILED ? errno : EINVAL;
  close(file);
  if (weights == MAP_FAILED)
    weights = NULL;
  if (QC_NAME(check_weights)(weights, QC_WEIGHTS_BYTES) == 0)
    return weights;
  QC_NAME(unmap_weights)(weights);
  errno = problem;
  return NULL;
}
