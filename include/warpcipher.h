/* warpcipher: block ciphers on the GPU and the CPU. This header is the C manual.
 *
 * Make a cipher from an algorithm's name and a key, describe a job, and run it:
 *
 *     warpcipher_cipher* cipher;
 *     warpcipher_cipher_new("aes-256-gcm", key, 32, &cipher);
 *     warpcipher_job job = {.struct_size = sizeof job, .operation = WARPCIPHER_ENCRYPT,
 *                           .in = text, .in_size = n, .out = sealed, .out_capacity = n + 16,
 *                           .iv = nonce, .iv_size = 12};
 *     if (warpcipher_run(cipher, &job) != WARPCIPHER_OK) puts(warpcipher_last_error());
 *     warpcipher_cipher_free(cipher);
 *
 * Structs start with their own size, and zero is each field's default, so that a program keeps
 * working when later releases add fields. Every function may be called from many threads at once,
 * with the same handles too, except that nothing may use a handle while it is freed. Loading the
 * library starts no thread and no CUDA. The child of a fork can go on using the CPU. No function
 * changes the calling thread's current CUDA device.
 *
 * A stream that is being captured into a CUDA graph is a WARPCIPHER_INVALID_ARGUMENT, since each replay
 * would reuse the key and nonce. That capture goes on unharmed, as does one on any other stream.
 */
#ifndef WARPCIPHER_H
#define WARPCIPHER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum warpcipher_status {
  WARPCIPHER_OK = 0,
  WARPCIPHER_AUTHENTICATION_FAILED = 1, /* the data is damaged, or the key, nonce or AAD is wrong */
  WARPCIPHER_INVALID_ARGUMENT = 2,      /* nothing was written */
  WARPCIPHER_DEVICE_ERROR = 3,          /* a device is not usable, is out of memory, or failed */
  WARPCIPHER_SYSTEM_ERROR = 4           /* the host is out of memory or of another resource */
} warpcipher_status;

/* The cause and remedy of this thread's latest failure. It never shows a key. The library owns the
 * text, which lasts until this thread's next failure. */
const char* warpcipher_last_error(void);

/* Each code path of the CPU, and of each GPU, checks a known answer before its first use of a cipher.
 * One that fails is switched off for the rest of the process, with a warning. WARPCIPHER_AUTO goes on
 * without it, and asking for it is a WARPCIPHER_DEVICE_ERROR.
 *
 * A warning is a line on stderr or, after this call, goes to `handler`, on the thread whose call found
 * the fault. The text lasts until the handler returns. NULL brings back stderr. */
void warpcipher_on_warning(void (*handler)(const char* message));

/* The library's version, such as "0.1.0". */
const char* warpcipher_version(void);

/* ---- Devices --------------------------------------------------------------------------------- */

enum {
  WARPCIPHER_AUTO = 0, /* the faster device by a cost model; the only value that falls back */
  WARPCIPHER_CPU = 1,
  WARPCIPHER_CUDA = 2,  /* the GPU that holds the data, or else this thread's current one */
  WARPCIPHER_CUDA_0 = 3 /* GPU n is WARPCIPHER_CUDA_0 + n */
};

typedef struct warpcipher_device_info {
  size_t struct_size;
  int32_t device;    /* WARPCIPHER_CUDA if no GPU could be listed; `problem` then says why */
  uint32_t units;    /* the CPU threads that this process may use, or the GPU's multiprocessors */
  uint64_t memory;   /* bytes of GPU memory */
  char name[128];    /* the maker's name for it */
  char path[64];     /* the code path that a new cipher takes on it */
  char problem[320]; /* why it is not usable; empty if it is */
} warpcipher_device_info;

/* The CPU threads that this process may use, by its affinity, its cgroup's quota and the room under its
 * address-space limit. At least 1. */
uint32_t warpcipher_usable_threads(void);

/* The number of entries to describe: the CPU, then each GPU or one entry that says why there is
 * none. Loads the CUDA driver, but creates no context. */
size_t warpcipher_device_count(void);

/* Fills `info`, whose struct_size the caller has set. */
warpcipher_status warpcipher_device_describe(size_t index, warpcipher_device_info* info);

/* ---- Ciphers --------------------------------------------------------------------------------- */

/* The name of algorithm `index`, such as "aes-256-gcm", or NULL past the last. */
const char* warpcipher_algorithm(size_t index);

/* The bytes in that algorithm's key, and in its cipher's block. */
warpcipher_status warpcipher_key_size(const char* algorithm, size_t* size);
warpcipher_status warpcipher_block_size(const char* algorithm, size_t* size);

/* What a mode is, and what it can do. With neither of the first two, it encrypts and does not authenticate.
 */
enum {
  WARPCIPHER_MODE_AEAD = 1,         /* it takes AAD, and adds a tag: in SIV first, otherwise last */
  WARPCIPHER_MODE_MAC = 2,          /* it gives only a tag */
  WARPCIPHER_MODE_WHOLE_BLOCKS = 4, /* it takes only those, or else WARPCIPHER_PKCS7 */
  WARPCIPHER_MODE_KEYSTREAM = 8,    /* it takes WARPCIPHER_KEYSTREAM */
  WARPCIPHER_MODE_POSITION = 16,    /* a job may start inside its stream */
  WARPCIPHER_MODE_PIECES = 32,      /* see warpcipher/pieces.h */
  WARPCIPHER_MODE_PAGES = 64,       /* see warpcipher/pages.h */
  WARPCIPHER_MODE_BATCHES = 128     /* see warpcipher/batch.h */
};

/* The library owns the texts, which last as long as the process. Sizes are in bytes. */
typedef struct warpcipher_algorithm_info {
  size_t struct_size;
  const char* name;    /* as in "aes-256-gcm" */
  const char* cipher;  /* "aes-256" */
  const char* mode;    /* "gcm" */
  uint32_t properties; /* of WARPCIPHER_MODE_ */
  size_t key_size;
  size_t block_size;
  size_t least_iv_size;  /* or the nonce's. Both are 0 if it takes none */
  size_t most_iv_size;   /* SIZE_MAX if there is no limit */
  size_t least_tag_size; /* both are 0 if it has none */
  size_t most_tag_size;  /* the default */
  size_t tag_size_step;
} warpcipher_algorithm_info;

/* Fills `info`, whose struct_size the caller has set. The name may be in any letter case. */
warpcipher_status warpcipher_algorithm_describe(const char* algorithm, warpcipher_algorithm_info* info);

/* An algorithm with its expanded key. It never changes, and is tied to no device. */
typedef struct warpcipher_cipher warpcipher_cipher;

/* Copies the key. The name may be in any letter case. On failure `*cipher` is NULL.
 * Reads WARPCIPHER_CPU and WARPCIPHER_GPU from the environment, which cap the code paths. */
warpcipher_status warpcipher_cipher_new(const char* algorithm, const void* key, size_t key_size,
                                        warpcipher_cipher** cipher);

/* Wipes the key and frees the cipher. Work that is queued on a GPU is unharmed. NULL is allowed. */
void warpcipher_cipher_free(warpcipher_cipher* cipher);

/* ---- Jobs ------------------------------------------------------------------------------------ */

enum {
  /* The cipher's own mode. In GCM, XAES and CCM, the encrypted data is the ciphertext and then the tag.
   * In SIV the tag comes first. */
  WARPCIPHER_ENCRYPT = 1,
  WARPCIPHER_DECRYPT = 2,
  /* The chunk layer of sealed data (docs/formats.md), without the header. The cipher is
   * aes-128-gcm or aes-256-gcm under the file key, and `iv` is the 12-byte base nonce. A file key
   * must seal each chunk number at most once. */
  WARPCIPHER_SEAL_CHUNKS = 3,
  WARPCIPHER_UNSEAL_CHUNKS = 4,
  /* CMAC: the output is the input's tag. To check one, compare the two in constant time. */
  WARPCIPHER_TAG = 5,
  /* CTR and OFB: what encrypting zeros would give. `in` is NULL, and `in_size` is the length. */
  WARPCIPHER_KEYSTREAM = 6
};

enum { WARPCIPHER_CHUNK_SIZE = 16384, WARPCIPHER_CHUNK_TAG_SIZE = 16 };

enum {
  WARPCIPHER_IN_ON_GPU = 1,   /* `in` is GPU memory */
  WARPCIPHER_OUT_ON_GPU = 2,  /* `out` is GPU memory */
  WARPCIPHER_WAIT = 4,        /* return only when the output is complete */
  WARPCIPHER_MORE_CHUNKS = 8, /* these are all whole chunks, and the short last one is yet to come */
  WARPCIPHER_PKCS7 = 16       /* ECB and CBC: add padding, or check and remove it */
};

/* What a job chose, and why. */
typedef struct warpcipher_report {
  size_t struct_size;
  int32_t device;   /* WARPCIPHER_CPU or WARPCIPHER_CUDA_0 + n; 0 if the job never got that far */
  uint32_t threads; /* host threads that the job asked for */
  char path[64];    /* the code path */
  char reason[448];
} warpcipher_report;

typedef struct warpcipher_job {
  size_t struct_size;
  uint32_t operation;
  uint32_t flags;

  /* Any alignment. `out` may equal `in`, except for chunks and CMAC; any other overlap is refused. */
  const void* in;
  size_t in_size;
  void* out;
  size_t out_capacity; /* at least what warpcipher_output_size gives */

  /* Host memory. ECB and CMAC take no IV. GCM's has 1 byte or more, CCM's 7 to 13, and XAES's 24. SIV's is
   * optional, and of any size. For the rest it is one block: in CTR the whole first counter, and in XTS the
   * tweak. */
  const void* iv;
  size_t iv_size;
  const void* aad; /* GCM, CCM, SIV and XAES */
  size_t aad_size;
  size_t tag_size; /* a block by default. GCM: 12 to 16. CCM: an even 4 to 16. CMAC: from 4 */

  /* Where `in` starts in its stream: a byte offset for CTR, a chunk number for chunks. */
  uint64_t position;

  int32_t device;
  uint32_t threads; /* a cap on host threads; by default, all that the process may use */
  void* stream;     /* a cudaStream_t; NULL is the legacy default stream */

  warpcipher_report* report; /* optional; the caller sets its struct_size */
  uint64_t* bad_chunk;       /* optional: the first chunk or page that failed to authenticate */

  const struct warpcipher_pages*
      pages; /* if the input is pages, and not one message: see warpcipher/pages.h */
} warpcipher_job;

/* Checks the job as far as it can without `out`, and gives the bytes that it will write.
 * To know how much padding there is to remove, it waits for the stream and decrypts the last block. */
warpcipher_status warpcipher_output_size(const warpcipher_cipher* cipher, const warpcipher_job* job,
                                         size_t* size);

/* Runs a job. The caller owns all its memory.
 *
 * Order. A job that touches GPU memory, or names a stream, comes after the work already on
 * `stream`. If `in` and `out` both lie on the GPU that does the work, the job has nothing to
 * authenticate or unpad, and WARPCIPHER_WAIT is not set, it is only queued: keep those two buffers until the
 * stream has passed it. Every other job is complete on return.
 *
 * Failure. After WARPCIPHER_AUTHENTICATION_FAILED the bytes that the job would have written are
 * zero or, in place, still the ciphertext. (Chunks that are too short to hold a tag fail before
 * any byte is written.) While the call runs, `out` holds bytes that are not yet authenticated, so
 * no other thread or stream may read it. If a device fails midway through a decryption, `out` is
 * zeroed as far as that is still possible, in place too. But under WARPCIPHER_AUTO, the CPU finishes a job
 * in host memory whose GPU fails, in place too. */
warpcipher_status warpcipher_run(const warpcipher_cipher* cipher, const warpcipher_job* job);

/* ---- GPU memory and order, for bindings that do not link CUDA -------------------------------- */
/* Here `gpu` is a CUDA device number, counted from 0. */

/* The GPU that holds `address`. NULL gives this thread's current GPU. */
warpcipher_status warpcipher_gpu_locate(const void* address, int* gpu);

/* Copies between host and GPU memory, in order on `stream`. Waits if `to` is host memory.
 * A `from` in pageable memory has been read on return; for over 64 KiB, that takes a wait too. */
warpcipher_status warpcipher_gpu_copy(int gpu, void* to, const void* from, size_t size, void* stream);

/* Refuses a stream that is being captured, as the other calls do, and does no more. */
warpcipher_status warpcipher_gpu_check_stream(int gpu, void* stream);

/* Waits for the work now on `stream`. */
warpcipher_status warpcipher_gpu_wait(int gpu, void* stream);

/* Pooled GPU memory, aligned to 256 bytes and ready for work on `stream`. */
warpcipher_status warpcipher_gpu_allocate(int gpu, size_t size, void* stream, void** address);

/* Returns memory to the pool, and wipes it after the work that is queued on the allocation's stream.
 * Set `shared` if work on any other stream may be queued too, or if that stream has been destroyed: the
 * call then waits for the whole GPU, as it does while that stream is being captured. */
void warpcipher_gpu_free(int gpu, void* address, int shared);

/* A point on a stream. */
typedef struct warpcipher_event warpcipher_event;

/* Marks the end of the work now on `stream`. On failure `*event` is NULL. */
warpcipher_status warpcipher_event_new(int gpu, void* stream, warpcipher_event** event);

/* Makes later work on `stream`, a stream of GPU `gpu`, wait for the event. Returns at once. */
warpcipher_status warpcipher_event_order(const warpcipher_event* event, int gpu, void* stream);

/* Nonzero once the work before the event has ended, well or not. Returns at once. */
int warpcipher_event_done(const warpcipher_event* event);

/* NULL is allowed. */
void warpcipher_event_free(warpcipher_event* event);

/* ---- Other kinds of work, each with its manual ----------------------------------------------- */

#include "warpcipher/batch.h"
#include "warpcipher/pages.h"
#include "warpcipher/pieces.h"
#include "warpcipher/search.h"
#include "warpcipher/transfer.h"

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
