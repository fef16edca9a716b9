/* Batches: many small messages in one call, each with its own key, IV and length. Include warpcipher.h.
 *
 *     warpcipher_batch* batch;
 *     warpcipher_batch_new("aes-128-gcm", 0, &batch);
 *     warpcipher_batch_add_keys(batch, keys, rows, NULL);
 *     warpcipher_column messages = {.struct_size = sizeof messages, .data = text, .data_size = text_size,
 *                                   .offsets = offsets, .offset_size = 4};
 *     warpcipher_column ivs = {.struct_size = sizeof ivs, .data = nonces, .data_size = 12 * rows,
 *                              .width = 12};
 *     warpcipher_batch_job job = {.struct_size = sizeof job, .operation = WARPCIPHER_ENCRYPT, .rows = rows,
 *                                 .messages = &messages, .ivs = &ivs, .status = status,
 *                                 .out_offsets = out_offsets, .out_offset_size = 4};
 *     warpcipher_batch_measure(batch, &job, &job.out_capacity);
 *     job.out = malloc(job.out_capacity);
 *     warpcipher_batch_run(batch, &job);
 */

/* ---- Key tables ------------------------------------------------------------------------------ */

/* An algorithm with a table of keys, numbered from 0. A GPU gets a copy of the table when it first runs
 * a job, and after that only the parts that have changed. */
typedef struct warpcipher_batch warpcipher_batch;

/* The mode is CTR, CBC, GCM, CCM, SIV, XAES or CMAC, and `tag_size` is as in warpcipher_job. The table starts
 * empty. On failure `*batch` is NULL. Reads WARPCIPHER_CPU and WARPCIPHER_GPU, as warpcipher_cipher_new does.
 */
warpcipher_status warpcipher_batch_new(const char* algorithm, size_t tag_size, warpcipher_batch** batch);

/* Wipes the keys, once any queued work has used them. NULL is allowed. */
void warpcipher_batch_free(warpcipher_batch* batch);

/* These two copy `count` keys, which lie end to end in host memory, or on failure change nothing. Jobs
 * that are running or queued go on with the keys that they began with. A table holds at most 2^31 - 1.
 * `first`, which may be NULL, gets the number of the first new key. */
warpcipher_status warpcipher_batch_add_keys(warpcipher_batch* batch, const void* keys, size_t count,
                                            size_t* first);
warpcipher_status warpcipher_batch_replace_keys(warpcipher_batch* batch, const int64_t* numbers,
                                                const void* keys, size_t count);

size_t warpcipher_batch_key_count(const warpcipher_batch* batch);

/* ---- Jobs ------------------------------------------------------------------------------------ */

/* A cell for each row, laid out as in Arrow and cuDF. */
typedef struct warpcipher_column {
  size_t struct_size;
  const void* data; /* any alignment */
  size_t data_size;

  /* Cell i is the bytes from offsets[i] to offsets[i + 1]. They are signed integers of `offset_size`
   * bytes, 4 or 8, and on a GPU must be aligned. With no offsets, each cell has `width` bytes. */
  const void* offsets;
  size_t offset_size;
  size_t width;

  /* Optional. Cell i is null if bit validity_offset + i is 0, counting from each byte's lowest bit. */
  const uint8_t* validity;
  size_t validity_offset;
} warpcipher_column;

/* The most bytes in a row's plaintext, and in its AAD or nonce. */
enum { WARPCIPHER_LONGEST_ROW = 1 << 20, WARPCIPHER_LONGEST_ROW_AAD = 1 << 16 };

/* A row's status. */
enum {
  WARPCIPHER_ROW_OK = 0,
  WARPCIPHER_ROW_BAD_TAG = 1,       /* the data is damaged, or the key, nonce or AAD is wrong */
  WARPCIPHER_ROW_BAD_LENGTH = 2,    /* too long, too short for its tag, or not whole blocks */
  WARPCIPHER_ROW_BAD_KEY_INDEX = 3, /* the table has no such key */
  WARPCIPHER_ROW_NULL = 4,          /* its message, IV, tag or key index is null */
  WARPCIPHER_ROW_BAD_IV = 5,        /* the IV or nonce has a size that the mode does not take */
  WARPCIPHER_ROW_BAD_PADDING = 6
};

/* An operation for batches alone: CMAC's check of `tags`. It has no output. */
enum { WARPCIPHER_VERIFY = 64 };

/* Flags for batches alone. */
enum {
  /* An encrypted row starts with its IV, which has a block or, as a nonce, 12 bytes; in XAES, 24. Encryption
   * copies it there from `ivs`. Decryption finds it there, and takes no `ivs`. */
  WARPCIPHER_IV_IN_FRONT = 1 << 16,

  /* All the data of `aad` is each row's AAD. That column has no offsets, width or validity. */
  WARPCIPHER_ONE_AAD = 1 << 17,

  /* On a GPU, warpcipher_batch_measure may return with `out_offsets` only queued on `stream`. It then waits
   * for nothing if no column has offsets, no message can be null, and there is no padding to remove. */
  WARPCIPHER_QUEUE_OFFSETS = 1 << 18
};

typedef struct warpcipher_batch_job {
  size_t struct_size;
  uint32_t operation; /* WARPCIPHER_ENCRYPT or DECRYPT; for CMAC, WARPCIPHER_TAG or VERIFY */
  uint32_t flags;     /* those, WARPCIPHER_WAIT, WARPCIPHER_PKCS7, and IN_ON_GPU with OUT_ON_GPU: all the
                         arrays of a job lie in host memory, or all in that of one GPU */
  size_t rows;

  /* Each row is as a warpcipher_job of its own would be. Leave NULL what the operation does not take. */
  const warpcipher_column* messages;
  const warpcipher_column* ivs; /* optional in SIV */
  const warpcipher_column* aad; /* optional; a null cell is an empty one */
  const warpcipher_column* tags;

  /* Signed integers, with a width of 4 or 8; aligned, on a GPU. Without this column, row i uses key
   * first_key + i, or the only key. */
  const warpcipher_column* key_index;
  size_t first_key;

  /* None of these may overlap an input. */
  uint8_t* status;        /* a byte for each row */
  void* out_offsets;      /* rows + 1 of them, which warpcipher_batch_measure writes */
  size_t out_offset_size; /* 4 or 8 */
  void* out;
  size_t out_capacity;

  /* As in warpcipher_job. */
  int32_t device;
  uint32_t threads;
  void* stream;
  warpcipher_report* report;
} warpcipher_batch_job;

/* The first step. Refuses offsets that run backwards or out of bounds, before any row is read. Then lays
 * out the output: fills `out_offsets`, and gives the bytes that `out` needs. It may overwrite `status`, and
 * ignores `out`. It is complete on return, except with WARPCIPHER_QUEUE_OFFSETS.
 *
 * A row whose message is null, or has a bad length or bad padding, gets no bytes. A CMAC tag always gets
 * its full size. To know how much padding there is to remove, it decrypts each row's last block. */
warpcipher_status warpcipher_batch_measure(const warpcipher_batch* batch, const warpcipher_batch_job* job,
                                           size_t* size);

/* The second step. A bad row fails alone: it gets its status, its output is zeroed, and the call still
 * gives WARPCIPHER_OK.
 *
 * Leave the offsets alone from the first step to the end of this one. If they do change, even from another
 * thread, the results mean nothing, but no byte outside the arrays is read or written.
 *
 * If the arrays lie on the GPU that does the work, and WARPCIPHER_WAIT is not set, the job is only queued
 * on `stream`: keep them until the stream has passed it. Until then `out` holds bytes that are not yet
 * authenticated. If a device fails midway, `out` is zeroed as far as that is still possible. */
warpcipher_status warpcipher_batch_run(const warpcipher_batch* batch, const warpcipher_batch_job* job);
