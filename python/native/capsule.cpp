#include "python/native/capsule.hpp"

#include <dlpack/dlpack.h>

namespace opdiff::python {
namespace {

// DLPack 1.0's DLManagedTensorVersioned, which older headers lack. NumPy writes only to an array that came as this.
struct Versioned {
  std::uint32_t major = 1;
  std::uint32_t minor = 0;
  void* manager_ctx = nullptr;
  void (*deleter)(Versioned*) = nullptr;
  std::uint64_t flags = 0;
  DLTensor dl_tensor{};
};

template <class Managed>
constexpr const char* kName = std::is_same_v<Managed, Versioned> ? "dltensor_versioned" : "dltensor";

// What a tensor points into.
struct View {
  Object owner;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
};

// A framework may drop an array on a thread of its own, or after Python has ended.
template <class Managed>
void drop(Managed* managed) {
  if (Py_IsInitialized() == 0) return;
  const Lock lock;
  delete static_cast<View*>(managed->manager_ctx);
  delete managed;
}

// Whoever takes the tensor renames its capsule.
template <class Managed>
void drop_unless_taken(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kName<Managed>) == 0) return;
  drop(static_cast<Managed*>(PyCapsule_GetPointer(capsule, kName<Managed>)));
}

template <class Managed>
Object managing(const DLTensor& tensor, std::unique_ptr<View> view) {
  auto* managed = new Managed{.manager_ctx = view.release(), .deleter = drop<Managed>};
  managed->dl_tensor = tensor;
  PyObject* capsule = PyCapsule_New(managed, kName<Managed>, drop_unless_taken<Managed>);
  if (capsule == nullptr) drop(managed);
  return own(capsule);
}

}  // namespace

Object capsule(PyObject* /*module*/, PyObject* arguments) {
  PyObject* owner = nullptr;
  unsigned long long address = 0;
  DLTensor tensor{.dtype = {.lanes = 1}};
  PyObject* shape = nullptr;
  PyObject* strides = nullptr;
  int device = 0;
  int versioned = 0;
  check(PyArg_ParseTuple(arguments, "OK(bb)O!O!ip", &owner, &address, &tensor.dtype.code, &tensor.dtype.bits,
                         &PyList_Type, &shape, &PyList_Type, &strides, &device, &versioned) != 0);
  auto view = std::make_unique<View>(View{build("O", owner), integers_of(shape), integers_of(strides)});
  tensor.data = reinterpret_cast<void*>(address);
  tensor.device = {static_cast<DLDeviceType>(device), 0};
  tensor.ndim = static_cast<int>(view->shape.size());
  tensor.shape = view->shape.data();
  tensor.strides = view->strides.data();
  return versioned != 0 ? managing<Versioned>(tensor, std::move(view))
                        : managing<DLManagedTensor>(tensor, std::move(view));
}

}  // namespace opdiff::python
