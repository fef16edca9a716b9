// Ciphers, their jobs, and messages in pieces.
#include <warpcipher/aead.h>

#include <cstring>

#include "bindings/buffer.hpp"

namespace warpcipher::bindings {
namespace {

void set_iv_and_aad(warpcipher_job& job, const auto& iv, const auto& aad) {
  job.iv = iv.data();
  job.iv_size = iv.size();
  job.aad = aad.data();
  job.aad_size = aad.size();
}

class Cipher {
 public:
  Cipher(const char* algorithm, const nb::bytes& key, int32_t device, uint32_t threads, size_t tag_size)
      : cipher_(new_cipher(algorithm, key)), device_(device), threads_(threads), tag_size_(tag_size) {}

  nb::object run_on_buffers(uint32_t operation, uint32_t flags, nb::handle data, nb::handle out,
                            nb::handle iv, nb::handle aad, uint64_t position, nb::handle explain,
                            const warpcipher_pages* pages) const {
    Buffer in_buffer, out_buffer, iv_buffer, aad_buffer;
    if (!in_buffer.hold(data) || !(iv.is_none() || iv_buffer.hold(iv)) ||
        !(aad.is_none() || aad_buffer.hold(aad)))
      return nb::none();
    warpcipher_job job = describe(operation, flags, in_buffer.data(), in_buffer.size(), position, pages);
    set_iv_and_aad(job, iv_buffer, aad_buffer);

    nb::object result =
        out.is_none() ? new_bytes(is_short_aead(job) ? aead_size(job) : output_size(job)) : nb::borrow(out);
    if (!out_buffer.hold(result) || !(out.is_none() || out_buffer.writable())) return nb::none();
    job.out = out_buffer.data();
    job.out_capacity = out_buffer.size();
    run(job, explain);
    return result;
  }

  // `make_output` is given the size that the job will write, and says where.
  void run_on_addresses(uint32_t operation, uint32_t flags, Address in, size_t in_size, Address out,
                        nb::handle make_output, const nb::bytes& iv, const nb::bytes& aad, uint64_t position,
                        Address stream, nb::handle explain, const warpcipher_pages* pages,
                        nb::handle on_gpu) const {
    warpcipher_job job = describe(operation, flags, pointer(in), in_size, position, pages);
    set_iv_and_aad(job, iv, aad);
    warpcipher_aead_options options{sizeof options, 0, nullptr};
    if (!on_gpu.is_none()) {
      const auto [aad_address, aad_size, status] = first_numbers<3>(nb::cast<nb::tuple>(on_gpu));
      options.status = static_cast<uint8_t*>(pointer(status));
      if (aad_size != 0) {
        options.aad_on_gpu = 1;
        job.aad = pointer(aad_address);
        job.aad_size = aad_size;
      }
    }
    job.stream = pointer(stream);
    job.out = pointer(out);  // if it is known, which tells whose stream that is

    const nb::object output = make_output(output_size(job));
    job.out = pointer(nb::cast<Address>(output[0]));
    job.out_capacity = nb::cast<size_t>(output[1]);
    run(job, explain, on_gpu.is_none() ? nullptr : &options);
  }

  void check_pages(const warpcipher_pages& pages) const {
    static_cast<void>(output_size(describe(WARPCIPHER_DECRYPT, 0, nullptr, 0, 0, &pages)));
  }

  [[nodiscard]] warpcipher_message* start_message(uint32_t operation, uint32_t flags, const nb::bytes& iv,
                                                  const nb::bytes& aad, uint64_t position) const {
    warpcipher_job job = describe(operation, flags, nullptr, 0, position, nullptr);
    set_iv_and_aad(job, iv, aad);
    warpcipher_message* message = nullptr;
    check(warpcipher_message_new(cipher_.get(), &job, &message));
    return message;
  }

  [[nodiscard]] bool may_use_gpu() const { return device_ > WARPCIPHER_CPU; }
  [[nodiscard]] const warpcipher_cipher* handle() const { return cipher_.get(); }

 private:
  warpcipher_job describe(uint32_t operation, uint32_t flags, const void* in, size_t in_size,
                          uint64_t position, const warpcipher_pages* pages) const {
    warpcipher_job job{};
    job.struct_size = sizeof job;
    job.operation = operation;
    job.flags = flags;
    job.in = in;
    job.in_size = in_size;
    job.tag_size = tag_size_;
    job.position = position;
    job.device = device_;
    job.threads = threads_;
    job.pages = pages;
    return job;
  }

  // Asking the core for the size would check the job twice, which is a tenth of a short call.
  [[nodiscard]] bool is_short_aead(const warpcipher_job& job) const {
    return tag_size_ != 0 && job.operation <= WARPCIPHER_DECRYPT && job.pages == nullptr &&
           job.in_size >= tag_size_ && job.in_size < kReleaseGilFrom;
  }
  [[nodiscard]] size_t aead_size(const warpcipher_job& job) const {
    return job.operation == WARPCIPHER_ENCRYPT ? job.in_size + tag_size_ : job.in_size - tag_size_;
  }

  [[nodiscard]] size_t output_size(warpcipher_job job) const {
    uint64_t bad_chunk = kNoChunk;
    job.bad_chunk = &bad_chunk;
    size_t size = 0;
    const auto call = [&] { return warpcipher_output_size(cipher_.get(), &job, &size); };
    const warpcipher_status status =
        (job.flags & WARPCIPHER_PKCS7) != 0 && job.stream != nullptr ? without_gil(call) : call();
    check(status, bad_chunk);
    return size;
  }

  void run(warpcipher_job& job, nb::handle explain, const warpcipher_aead_options* options = nullptr) const {
    uint64_t bad_chunk = kNoChunk;
    job.bad_chunk = &bad_chunk;
    Report report(explain);
    job.report = report.address();

    const auto call = [&] {
      return options != nullptr ? warpcipher_aead_run(cipher_.get(), &job, options)
                                : warpcipher_run(cipher_.get(), &job);
    };
    const warpcipher_status status = may_use_gpu() || job.stream != nullptr || options != nullptr ||
                                             job.in_size + job.aad_size >= kReleaseGilFrom
                                         ? without_gil(call)
                                         : call();
    job.bad_chunk = nullptr;
    job.report = nullptr;
    report.tell(job.in_size);
    check(status, bad_chunk);
  }

  CipherHandle cipher_;
  int32_t device_;
  uint32_t threads_;
  size_t tag_size_;
};

// Cipher::run_on_buffers as a plain method. nanobind's dispatch of nine arguments would be a fifth of a short
// call.
PyObject* run_on_buffers(PyObject* self, PyObject* const* arguments, Py_ssize_t count) {
  try {
    if (count != 8 && count != 9) throw nb::type_error("run_on_buffers takes 8 or 9 arguments.");
    const auto number = [&](size_t index) {
      const uint64_t value = PyLong_AsUnsignedLongLong(arguments[index]);
      if (value == ~uint64_t{0} && PyErr_Occurred() != nullptr) throw nb::python_error();
      return value;
    };
    const auto* pages = count == 9 ? nb::cast<const warpcipher_pages*>(nb::handle(arguments[8])) : nullptr;
    return nb::inst_ptr<Cipher>(self)
        ->run_on_buffers(number(0), number(1), arguments[2], arguments[3], arguments[4], arguments[5],
                         number(6), arguments[7], pages)
        .release()
        .ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  }
  return nullptr;
}

// One thread at a time may use it, since a piece's size is asked for before the piece is run.
class Message {
 public:
  Message(const Cipher& cipher, uint32_t operation, uint32_t flags, const nb::bytes& iv, const nb::bytes& aad,
          uint64_t position)
      : message_(cipher.start_message(operation, flags, iv, aad, position)),
        may_use_gpu_(cipher.may_use_gpu()) {}

  [[nodiscard]] size_t output_size(size_t in_size) const {
    size_t size = 0;
    check(warpcipher_message_output_size(message_.get(), in_size, &size));
    return size;
  }

  nb::object update_buffer(nb::handle data, nb::handle explain) {
    Buffer in, out;
    if (!in.hold(data)) return nb::none();
    nb::object result = new_bytes(output_size(in.size()));
    out.hold(result);
    run({sizeof(warpcipher_piece), 0, in.data(), in.size(), out.data(), out.size(), nullptr, nullptr},
        explain);
    return result;
  }

  void update_addresses(uint32_t flags, Address in, size_t in_size, Address out, size_t out_size,
                        Address stream, nb::handle explain) {
    run({sizeof(warpcipher_piece), flags, pointer(in), in_size, pointer(out), out_size, pointer(stream),
         nullptr},
        explain);
  }

  nb::bytes finish() {
    char ending[WARPCIPHER_LONGEST_ENDING];
    size_t size = 0;
    check(warpcipher_message_finish(message_.get(), ending, &size));
    nb::bytes result(ending, size);
    explicit_bzero(ending, sizeof ending);
    return result;
  }

 private:
  void run(warpcipher_piece piece, nb::handle explain) {
    Report report(explain);
    piece.report = report.address();
    const auto call = [&] { return warpcipher_message_update(message_.get(), &piece); };
    const bool may_be_slow =
        may_use_gpu_ || piece.flags != 0 || piece.stream != nullptr || piece.in_size >= kReleaseGilFrom;
    const warpcipher_status status = may_be_slow ? without_gil(call) : call();
    report.tell(piece.in_size);
    check(status);
  }

  Handle<warpcipher_message, warpcipher_message_free> message_;
  bool may_use_gpu_;
};

// `arrays` has an address and a size for each of the four in turn, or is empty.
void describe_pages(warpcipher_pages* pages, size_t page_size, size_t clear_size, const Cipher* iv_cipher,
                    uint64_t first, uint64_t step, uint32_t flags, const nb::tuple& arrays) {
  const auto at = [&](size_t index) { return arrays.empty() ? 0 : nb::cast<size_t>(arrays[index]); };
  new (pages) warpcipher_pages{sizeof *pages,
                               flags,
                               page_size,
                               clear_size,
                               first,
                               step,
                               pointer(at(0)),
                               at(1),
                               pointer(at(2)),
                               at(3),
                               pointer(at(4)),
                               at(5),
                               static_cast<uint8_t*>(pointer(at(6))),
                               at(7),
                               iv_cipher != nullptr ? iv_cipher->handle() : nullptr};
}

}  // namespace

void bind_ciphers(nb::module_& module) {
  const auto any = nb::arg().none();
  const auto optional = nb::arg().none() = nb::none();
  nb::class_<warpcipher_pages>(module, "Pages")
      .def("__init__", describe_pages, nb::arg(), nb::arg(), any, nb::arg(), nb::arg(), nb::arg(), nb::arg());
  nb::class_<Cipher>(module, "Cipher")
      .def(nb::init<const char*, const nb::bytes&, int32_t, uint32_t, size_t>())
      .def("check_pages", &Cipher::check_pages)
      .def("run_on_addresses", &Cipher::run_on_addresses, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), any, optional, optional);
  static PyMethodDef method = {"run_on_buffers",
                               reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(run_on_buffers)),
                               METH_FASTCALL, nullptr};
  const nb::handle type = nb::type<Cipher>();
  type.attr(method.ml_name) =
      nb::steal(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(type.ptr()), &method));

  nb::class_<Message>(module, "Message")
      .def(nb::init<const Cipher&, uint32_t, uint32_t, const nb::bytes&, const nb::bytes&, uint64_t>(),
           nb::keep_alive<1, 2>())
      .def("output_size", &Message::output_size)
      .def("update_buffer", &Message::update_buffer, any, any)
      .def("update_addresses", &Message::update_addresses, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg(), any)
      .def("finish", &Message::finish);

#define WC_EXPORT(name) module.attr(#name) = static_cast<int>(WARPCIPHER_##name)
  WC_EXPORT(ENCRYPT);
  WC_EXPORT(DECRYPT);
  WC_EXPORT(SEAL_CHUNKS);
  WC_EXPORT(UNSEAL_CHUNKS);
  WC_EXPORT(TAG);
  WC_EXPORT(KEYSTREAM);
  WC_EXPORT(PKCS7);
  WC_EXPORT(CHUNK_SIZE);
  WC_EXPORT(CHUNK_TAG_SIZE);
  WC_EXPORT(IN_ON_GPU);
  WC_EXPORT(OUT_ON_GPU);
  WC_EXPORT(WAIT);
  WC_EXPORT(MORE_CHUNKS);
  WC_EXPORT(AUTO);
  WC_EXPORT(CPU);
  WC_EXPORT(CUDA);
  WC_EXPORT(CUDA_0);
#undef WC_EXPORT
}

}  // namespace warpcipher::bindings
