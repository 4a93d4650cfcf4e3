#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void net_unmap_weights(const void *weights) {
  if (weights)
    munmap((void *)(uintptr_t)weights, NET_WEIGHTS_BYTES);
}

const void *net_map_weights(const char *path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return NULL;
  struct stat facts;
  const int has_size = fstat(file, &facts) == 0 && facts.st_size == NET_WEIGHTS_BYTES;
  const void *weights =
      has_size ? mmap(NULL, NET_WEIGHTS_BYTES, PROT_READ, MAP_PRIVATE, file, 0) : NULL;
  const int problem = weights == MAP_FAILED ? errno : EINVAL;
  close(file);
  if (weights == MAP_FAILED)
    weights = NULL;
  if (net_check_weights(weights, NET_WEIGHTS_BYTES) == 0)
    return weights;
  net_unmap_weights(weights);
  errno = problem;
  return NULL;
}
