// A key maps to two of SLOTS files and replaces the older, which bounds the cache with no
// bookkeeping between processes. With one, two kernels in use would often evict each other. A file
// holds the bytes and then their hash, seeded by the key.
#include "cuda/cache.h"

#include "core/host.h"
#include "core/scope.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SLOTS = 4093, MAX_ENTRY_BYTES = 2 << 20, MAX_FILE_BYTES = 64 << 20, MAX_PATH_TEXT = 4200 };

uint64_t cs_hash(uint64_t hash, cs_array bytes) {
  for (int64_t i = 0, n = cs_bytes(bytes); i < n; i++)
    hash = (hash ^ bytes.data.u8[i]) * 0x100000001b3ULL;
  return hash;
}

uint64_t cs_hash_text(uint64_t hash, const char *text) {
  return cs_hash(hash, cs_host_array(text, CS_U8, (int64_t)strlen(text) + 1, 1));
}

bool cs_read_file(const char *path, cs_array *bytes) {
  struct stat about;
  if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size > MAX_FILE_BYTES ||
      cs_host_scratch(CS_U8, about.st_size + 1, 1, bytes) != CS_OK)
    return false;
  FILE *file = fopen(path, "rb");
  if (!file) return false;
  *bytes = cs_reshape(*bytes, (int64_t)fread(bytes->data.raw, 1, (size_t)about.st_size, file), 1);
  bytes->data.u8[bytes->rows] = 0;
  fclose(file);
  return true;
}

static void slot_path(char *path, uint64_t key, int choice, const char *suffix) {
  int slot = (int)((key >> 32 * choice) % SLOTS);
  snprintf(path, MAX_PATH_TEXT, "%s/%04d.cubin%s", cs_host.cache_dir, slot, suffix);
}

static time_t written_at(uint64_t key, int choice) {
  char path[MAX_PATH_TEXT];
  struct stat about;
  slot_path(path, key, choice, "");
  return stat(path, &about) == 0 ? about.st_mtime : 0;
}

static bool read_slot(uint64_t key, int choice, cs_array *bytes) {
  char path[MAX_PATH_TEXT];
  uint64_t stored;
  slot_path(path, key, choice, "");
  if (!cs_read_file(path, bytes) || bytes->rows <= (int64_t)sizeof stored) return false;
  *bytes = cs_reshape(*bytes, bytes->rows - (int64_t)sizeof stored, 1);
  memcpy(&stored, bytes->data.u8 + bytes->rows, sizeof stored);
  return stored == cs_hash(key, *bytes);
}

bool cs_cache_read(uint64_t key, cs_array *bytes) {
  return read_slot(key, 0, bytes) || read_slot(key, 1, bytes);
}

void cs_cache_write(uint64_t key, cs_array bytes) {
  if (bytes.rows > MAX_ENTRY_BYTES) return;
  char path[MAX_PATH_TEXT], draft[MAX_PATH_TEXT];
  int choice = written_at(key, 1) < written_at(key, 0);
  slot_path(path, key, choice, "");
  slot_path(draft, key, choice, ".XXXXXX");
  int file = mkstemp(draft);
  if (file < 0) return;
  uint64_t hash = cs_hash(key, bytes);
  bool whole = write(file, bytes.data.raw, (size_t)bytes.rows) == bytes.rows &&
               write(file, &hash, sizeof hash) == sizeof hash;
  if (close(file) != 0 || !whole || rename(draft, path) != 0) remove(draft);
}
