// Keys for sealed data, whole messages, and many messages.
#include <warpcipher/sealed.h>

#include <cstring>

#include "bindings/buffer.hpp"

namespace warpcipher::bindings {
namespace {

warpcipher_items items_of(const nb::tuple& fields) {
  const auto [list, rows, row_size, row_count, index, index_size, flags] = first_numbers<7>(fields);
  return {static_cast<const warpcipher_span*>(pointer(list)),
          pointer(rows),
          row_size,
          row_count,
          pointer(index),
          static_cast<uint32_t>(index_size),
          static_cast<uint32_t>(flags)};
}

class Key {
 public:
  explicit Key(const nb::bytes& bytes) {
    warpcipher_key* key = nullptr;
    check(warpcipher_key_new(bytes.data(), bytes.size(), &key));
    key_.reset(key);
  }

  [[nodiscard]] nb::object expand(const nb::bytes& info, size_t size) const {
    nb::object result = new_bytes(size);
    check(warpcipher_key_expand(key_.get(), info.data(), info.size(), PyBytes_AsString(result.ptr()), size));
    return result;
  }

  [[nodiscard]] nb::object new_header(const nb::bytes& context) const {
    HeaderFields header;
    check(warpcipher_header_new(key_.get(), context.data(), context.size(), &header));
    return header.tuple();
  }

  [[nodiscard]] nb::object open_header(const nb::bytes& stored, const nb::bytes& context) const {
    if (stored.size() != WARPCIPHER_HEADER_SIZE) return nb::none();
    HeaderFields header;
    const warpcipher_status status =
        warpcipher_header_open(key_.get(), stored.data(), context.data(), context.size(), &header);
    if (status == WARPCIPHER_AUTHENTICATION_FAILED) return nb::none();
    check(status);
    return header.tuple();
  }

  [[nodiscard]] nb::object run_whole(bool seals, nb::handle data, nb::handle context, int32_t device,
                                     uint32_t threads, nb::handle explain) const {
    Buffer in, context_buffer;
    if (!in.hold(data) || !context_buffer.hold(context)) return nb::none();
    size_t size = warpcipher_sealed_size(in.size());
    if (!seals && warpcipher_unsealed_size(in.size(), &size) != WARPCIPHER_OK) return nb::none();
    nb::object result = new_bytes(size);
    const warpcipher_sealing job{sizeof job,
                                 0,
                                 in.data(),
                                 in.size(),
                                 PyBytes_AsString(result.ptr()),
                                 size,
                                 context_buffer.data(),
                                 context_buffer.size(),
                                 device,
                                 threads,
                                 nullptr,
                                 nullptr,
                                 nullptr};
    return run(seals, job, explain) ? result : nb::none();
  }

  [[nodiscard]] bool run_whole_at(bool seals, const nb::tuple& places, const nb::bytes& context,
                                  int32_t device, uint32_t threads, nb::handle explain) const {
    const auto [wide_flags, in, in_size, out, out_size, status, stream] = first_numbers<7>(places);
    const auto flags = static_cast<uint32_t>(wide_flags);
    size_t needed = warpcipher_sealed_size(in_size);
    if (!seals && warpcipher_unsealed_size(in_size, &needed) != WARPCIPHER_OK) needed = 0;
    if (out_size < needed) return false;
    if (status == 0) {
      return run(seals,
                 {sizeof(warpcipher_sealing), flags, pointer(in), in_size, pointer(out), out_size,
                  context.data(), context.size(), device, threads, pointer(stream), nullptr, nullptr},
                 explain);
    }
    const auto on_gpu = [&](uint32_t flag) {
      return (flags & flag) != 0 ? uint64_t{WARPCIPHER_ITEMS_ON_GPU} : 0;
    };
    const warpcipher_span from{pointer(in), in_size, on_gpu(WARPCIPHER_IN_ON_GPU)},
        to{pointer(out), out_size, on_gpu(WARPCIPHER_OUT_ON_GPU)};
    warpcipher_many job = describe((flags & WARPCIPHER_WAIT) | WARPCIPHER_ITEM_STATUS_ON_GPU, 1, status,
                                   device, threads, stream);
    job.in.list = &from;
    job.out.list = &to;
    job.context = context.data();
    job.context_size = context.size();
    run(seals, job, explain, in_size);
    return true;
  }

  void run_many(bool seals, uint32_t flags, size_t count, const nb::tuple& in, const nb::tuple& out,
                nb::handle contexts, Address status, int32_t device, uint32_t threads, Address stream,
                nb::handle explain, size_t in_size) const {
    warpcipher_many job = describe(flags, count, status, device, threads, stream);
    job.in = items_of(in);
    job.out = items_of(out);
    warpcipher_items each{};
    if (nb::bytes one; nb::try_cast(contexts, one)) {
      job.context = one.data();
      job.context_size = one.size();
    } else {
      each = items_of(nb::cast<nb::tuple>(contexts));
      job.contexts = &each;
    }
    run(seals, job, explain, in_size);
  }

 private:
  static warpcipher_many describe(uint32_t flags, size_t count, Address status, int32_t device,
                                  uint32_t threads, Address stream) {
    warpcipher_many job{};
    job.struct_size = sizeof job;
    job.flags = flags;
    job.count = count;
    job.status = static_cast<uint8_t*>(pointer(status));
    job.device = device;
    job.threads = threads;
    job.stream = pointer(stream);
    return job;
  }

  // False if the size or the header is wrong.
  [[nodiscard]] bool run(bool seals, warpcipher_sealing job, nb::handle explain) const {
    Report report(explain);
    uint64_t bad_chunk = kNoChunk;
    job.report = report.address();
    job.bad_chunk = &bad_chunk;
    const auto call = [&] { return (seals ? warpcipher_seal : warpcipher_unseal)(key_.get(), &job); };
    const bool may_be_slow = job.device > WARPCIPHER_CPU || job.stream != nullptr ||
                             job.in_size + job.context_size >= kReleaseGilFrom;
    const warpcipher_status status = may_be_slow ? without_gil(call) : call();
    report.tell(job.in_size - (seals ? 0 : WARPCIPHER_HEADER_SIZE));
    if (status == WARPCIPHER_AUTHENTICATION_FAILED && bad_chunk == kNoChunk) return false;
    check(status, bad_chunk);
    return true;
  }

  void run(bool seals, warpcipher_many job, nb::handle explain, size_t in_size) const {
    Report report(explain);
    job.report = report.address();
    const warpcipher_status result = without_gil(
        [&] { return (seals ? warpcipher_seal_many : warpcipher_unseal_many)(key_.get(), &job); });
    report.tell(in_size);
    check(result);
  }

  struct HeaderFields : warpcipher_header {
    HeaderFields() : warpcipher_header{} { struct_size = sizeof(warpcipher_header); }
    ~HeaderFields() { explicit_bzero(static_cast<warpcipher_header*>(this), sizeof(warpcipher_header)); }

    [[nodiscard]] nb::object tuple() const {
      return nb::make_tuple(algorithm, nb::bytes(file_key, file_key_size), nb::bytes(nonce, sizeof nonce),
                            nb::bytes(stored, sizeof stored));
    }
  };

  Handle<warpcipher_key, warpcipher_key_free> key_;
};

}  // namespace

void bind_sealed(const nb::module_& module) {
  const auto any = nb::arg().none();
  const auto some = nb::arg();
  nb::class_<Key>(module, "Key")
      .def(nb::init<const nb::bytes&>())
      .def("expand", &Key::expand)
      .def("new_header", &Key::new_header)
      .def("open_header", &Key::open_header)
      .def("run_whole", &Key::run_whole, some, any, any, some, some, any)
      .def("run_whole_at", &Key::run_whole_at, some, some, some, some, some, any)
      .def("run_many", &Key::run_many, some, some, some, some, some, some, some, some, some, some, any, some);
  module.attr("ITEMS_ON_GPU") = static_cast<int>(WARPCIPHER_ITEMS_ON_GPU);
  module.attr("INDEX_ON_GPU") = static_cast<int>(WARPCIPHER_INDEX_ON_GPU);
  module.attr("STATUS_ON_GPU") = static_cast<int>(WARPCIPHER_ITEM_STATUS_ON_GPU);
}

}  // namespace warpcipher::bindings
