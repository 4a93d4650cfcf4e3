/* A QEMU plugin. With the arguments mark=ADDRESS, skip=ADDRESS and bytes=COUNT, it counts the
 * instructions outside the skipped range, and prints the count whenever the mark is reached. Debian
 * ships no header for plugins, so the few functions used are declared here. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct qemu_plugin_tb;
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_plugin_tb *block);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
                                           void (*on_translation)(uint64_t,
                                                                  struct qemu_plugin_tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *block,
                                          void (*on_run)(unsigned, void *), int flags, void *data);

int qemu_plugin_version = 1;
static uint64_t count, mark, skip, bytes;

static void add(unsigned core, void *instructions) { (void)core, count += (uintptr_t)instructions; }

static void report(unsigned core, void *data) {
  (void)core, (void)data;
  fprintf(stderr, "%" PRIu64 "\n", count);
}

static void watch(uint64_t id, struct qemu_plugin_tb *block) {
  const uint64_t address = qemu_plugin_tb_vaddr(block);
  (void)id;
  /* The return from a signal runs on a page far above the program. */
  if (address - skip >= bytes && address >> 28 == mark >> 28)
    qemu_plugin_register_vcpu_tb_exec_cb(block, address == mark ? report : add, 0,
                                         (void *)qemu_plugin_tb_n_insns(block));
}

int qemu_plugin_install(uint64_t id, const void *info, int arguments, char **words) {
  (void)info;
  if (arguments != 3)
    return 1;
  mark = strtoull(strchr(words[0], '=') + 1, NULL, 0);
  skip = strtoull(strchr(words[1], '=') + 1, NULL, 0);
  bytes = strtoull(strchr(words[2], '=') + 1, NULL, 0);
  qemu_plugin_register_vcpu_tb_trans_cb(id, watch);
  return 0;
}
