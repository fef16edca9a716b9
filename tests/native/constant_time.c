/* Under valgrind, with keys and data marked as undefined, a branch or an address that depends on them counts
 * as an error. Prints a line for each kind of job: ALGORITHM KIND PATH ERRORS. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <valgrind/memcheck.h>
#include <warpcipher/sealed.h>

enum { PAGE = 528, PAGES = 40, ROWS = 3, ROOM = PAGE * PAGES + 64 };

static unsigned char key[64], plain[ROOM], encrypted[ROOM], back[ROOM], ivs[16 * PAGES], tags[16 * PAGES];
static const char* algorithm;
static warpcipher_cipher* cipher;
static warpcipher_algorithm_info info = {.struct_size = sizeof info};
static size_t block_size, iv_size;
static unsigned errors_so_far;

static int has_mode(const char* modes) { return strstr(modes, info.mode) != NULL; }

/* SIV's tag is public, and is its counter, on whose carries CTR branches. Valgrind cannot be told so midway
 * through a job. So SIV encrypts with only its CTR key secret, and decrypts with only its tags public. */
static void hide_secrets(int from_siv_too) {
  VALGRIND_MAKE_MEM_UNDEFINED(key, sizeof key);
  VALGRIND_MAKE_MEM_UNDEFINED(plain, sizeof plain);
  if (from_siv_too || !has_mode("siv")) return;
  VALGRIND_MAKE_MEM_DEFINED(key, info.key_size / 2);
  VALGRIND_MAKE_MEM_DEFINED(plain, sizeof plain);
}

static void make_cipher(int to_decrypt) {
  hide_secrets(to_decrypt);
  warpcipher_cipher_free(cipher);
  warpcipher_cipher_new(algorithm, key, info.key_size, &cipher);
}

static void print_errors(const char* kind, const char* path) {
  const unsigned errors = VALGRIND_COUNT_ERRORS;
  printf("%s %s %s %u\n", algorithm, kind, path, errors - errors_so_far);
  errors_so_far = errors;
}

static void require(int status, const char* kind) {
  if (status == 0) return;
  fprintf(stderr, "%s %s: status %d. %s\n", algorithm, kind, status, warpcipher_last_error());
  exit(1);
}

/* The output is secret too, so the next job may take it as it is. */
static size_t run(const char* kind, warpcipher_job job, uint32_t operation, const void* in, size_t size,
                  void* out) {
  warpcipher_report report = {.struct_size = sizeof report};
  job.struct_size = sizeof job;
  job.device = WARPCIPHER_CPU;
  job.threads = 1;
  job.report = &report;
  job.operation = operation;
  job.in = in;
  job.in_size = size;
  job.out = out;
  require(warpcipher_output_size(cipher, &job, &job.out_capacity), kind);
  require(warpcipher_run(cipher, &job), kind);
  print_errors(kind, report.path);
  return job.out_capacity;
}

static void run_message(void) {
  const size_t size = has_mode("ecb cbc") ? 9008 : 9003;
  const warpcipher_job job = {.iv = ivs, .iv_size = iv_size};
  const size_t grown =
      run("encrypt", job, has_mode("cmac") ? WARPCIPHER_TAG : WARPCIPHER_ENCRYPT, plain, size, encrypted);
  if (has_mode("siv")) make_cipher(1);
  if (!has_mode("cmac")) run("decrypt", job, WARPCIPHER_DECRYPT, encrypted, grown, back);
}

static void run_chunks(void) {
  const warpcipher_job job = {.iv = ivs, .iv_size = 12};
  const size_t grown = run("seal", job, WARPCIPHER_SEAL_CHUNKS, plain, PAGE * PAGES, encrypted);
  run("unseal", job, WARPCIPHER_UNSEAL_CHUNKS, encrypted, grown, back);
}

/* From the key on, through SHA-512 and HKDF. */
static void run_sealing(size_t key_size) {
  warpcipher_report report = {.struct_size = sizeof report};
  warpcipher_key* sealing_key;
  const size_t size = 5000, sealed_size = warpcipher_sealed_size(size);
  warpcipher_many job = {.struct_size = sizeof job,
                         .count = 2,
                         .in = {.rows = plain, .row_size = size, .row_count = 2},
                         .out = {.rows = encrypted, .row_size = sealed_size, .row_count = 2},
                         .device = WARPCIPHER_CPU,
                         .threads = 1,
                         .report = &report};
  require(warpcipher_key_new(key, key_size, &sealing_key), "key");
  require(warpcipher_seal_many(sealing_key, &job), "seal-many");
  print_errors("seal-many", report.path);
  const warpcipher_sealing whole = {.struct_size = sizeof whole,
                                    .in = encrypted,
                                    .in_size = sealed_size,
                                    .out = back,
                                    .out_capacity = size,
                                    .device = WARPCIPHER_CPU};
  require(warpcipher_unseal(sealing_key, &whole), "unseal-whole");
  print_errors("unseal-whole", report.path);
  warpcipher_key_free(sealing_key);
}

static void run_pages(void) {
  const int hashes = has_mode("gcm");
  unsigned char status[PAGES];
  warpcipher_pages pages = {.struct_size = sizeof pages,
                            .page_size = PAGE,
                            .clear_size = has_mode("cbc") ? 16 : 5,
                            .ivs = ivs,
                            .ivs_size = PAGES * (hashes ? 12 : block_size),
                            .tags = hashes ? tags : NULL,
                            .tags_size = hashes ? sizeof tags : 0};
  const warpcipher_job job = {.pages = &pages};
  run("encrypt-pages", job, WARPCIPHER_ENCRYPT, plain, PAGE * PAGES, encrypted);
  pages.status = hashes ? status : NULL;
  pages.status_size = hashes ? sizeof status : 0;
  run("decrypt-pages", job, WARPCIPHER_DECRYPT, encrypted, PAGE * PAGES, back);
}

/* Encryption leaves the offsets of its output in `offsets`. Every row must succeed. */
static void run_rows(const char* kind, const warpcipher_batch* batch, uint32_t operation, const void* in,
                     int32_t offsets[ROWS + 1], void* out) {
  int32_t out_offsets[ROWS + 1];
  unsigned char status[ROWS];
  const warpcipher_column messages = {
      .struct_size = sizeof messages, .data = in, .data_size = ROOM, .offsets = offsets, .offset_size = 4};
  const warpcipher_column beside = {.struct_size = sizeof beside,
                                    .data = operation == WARPCIPHER_VERIFY ? encrypted : ivs,
                                    .data_size = 24 * ROWS,
                                    .width = has_mode("cmac") ? block_size : iv_size};
  const warpcipher_column aad = {.struct_size = sizeof aad, .data = plain, .data_size = ROOM, .width = 19};
  warpcipher_report report = {.struct_size = sizeof report};
  warpcipher_batch_job job = {.struct_size = sizeof job,
                              .operation = operation,
                              .rows = ROWS,
                              .messages = &messages,
                              .ivs = has_mode("cmac") ? NULL : &beside,
                              .aad = (info.properties & WARPCIPHER_MODE_AEAD) != 0 ? &aad : NULL,
                              .tags = operation == WARPCIPHER_VERIFY ? &beside : NULL,
                              .status = status,
                              .out_offsets = out_offsets,
                              .out_offset_size = 4,
                              .out = out,
                              .device = WARPCIPHER_CPU,
                              .threads = 1,
                              .report = &report};
  require(warpcipher_batch_measure(batch, &job, &job.out_capacity), kind);
  require(warpcipher_batch_run(batch, &job), kind);
  VALGRIND_MAKE_MEM_DEFINED(status, sizeof status);
  for (int row = 0; row < ROWS; row++) require(status[row], kind);
  if (operation == WARPCIPHER_ENCRYPT) memcpy(offsets, out_offsets, sizeof out_offsets);
  print_errors(kind, report.path);
}

static warpcipher_batch* make_batch(int to_decrypt) {
  warpcipher_batch* batch;
  hide_secrets(to_decrypt);
  require(warpcipher_batch_new(algorithm, 0, &batch), "batch");
  for (int row = 0; row < ROWS; row++) require(warpcipher_batch_add_keys(batch, key, 1, NULL), "keys");
  return batch;
}

/* Short rows take a family's Compact key schedule, and the long one its full schedule. */
static void run_batch(void) {
  const int32_t odd = has_mode("cbc") ? 0 : 5;
  int32_t offsets[ROWS + 1] = {0, 32, 80 + odd, 1120 + 2 * odd};
  warpcipher_batch* batch = make_batch(0);
  if (has_mode("cmac")) {
    run_rows("tag-rows", batch, WARPCIPHER_TAG, plain, offsets, encrypted);
    run_rows("verify-rows", batch, WARPCIPHER_VERIFY, plain, offsets, back);
  } else {
    run_rows("encrypt-rows", batch, WARPCIPHER_ENCRYPT, plain, offsets, encrypted);
    warpcipher_batch_free(batch);
    batch = make_batch(1);
    run_rows("decrypt-rows", batch, WARPCIPHER_DECRYPT, encrypted, offsets, back);
  }
  warpcipher_batch_free(batch);
}

/* So that a check which sees nothing cannot pass. */
static void leak_on_purpose(void) {
  static volatile unsigned char table[256];
  algorithm = "none";
  table[0] = table[key[0]];
  print_errors("leak", "-");
}

int main(int count, char** words) {
  for (size_t i = 0; i < sizeof key; i++) key[i] = (unsigned char)i;
  for (size_t i = 0; i < sizeof ivs; i++) ivs[i] = (unsigned char)(i * i / 7 + i / 5);
  hide_secrets(1);
  leak_on_purpose();
  for (int i = 1; i < count; i++) {
    algorithm = words[i];
    if (warpcipher_algorithm_describe(algorithm, &info) != WARPCIPHER_OK) return 1;
    block_size = info.block_size;
    iv_size = info.least_iv_size <= 12 && info.most_iv_size >= 12 ? 12 : info.least_iv_size;
    make_cipher(0);
    print_errors("key", "-");
    run_message();
    if (strstr("aes-128-gcm aes-256-gcm", algorithm) != NULL) {
      run_chunks();
      run_sealing(info.key_size);
    }
    if ((info.properties & WARPCIPHER_MODE_PAGES) != 0) run_pages();
    if ((info.properties & WARPCIPHER_MODE_BATCHES) != 0) run_batch();
    if (has_mode("siv")) { /* short AES rows with no nonce have code of their own */
      iv_size = 0;
      run_batch();
    }
  }
  warpcipher_cipher_free(cipher);
  return 0;
}
