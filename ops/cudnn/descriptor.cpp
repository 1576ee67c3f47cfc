#include "ops/cudnn/descriptor.hpp"

namespace opdiff::cudnn {

Descriptor::Node::Node(cudnnBackendDescriptorType_t type) : type(type) {
  check(cudnnBackendCreateDescriptor(type, &raw), "cudnnBackendCreateDescriptor");
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) : node_(std::make_shared<Node>(type)) {}

Descriptor& Descriptor::set(Name name, Kind kind, std::int64_t count, const void* values) {
  check(cudnnBackendSetAttribute(raw(), name, kind, count, values), "cudnnBackendSetAttribute");
  return *this;
}

Descriptor& Descriptor::set(Name name, const plugin::Sizes& values) {
  return set(name, CUDNN_TYPE_INT64, std::ssize(values), values.data());
}

Descriptor& Descriptor::set(Name name, const Descriptor& value) {
  node_->kept.push_back(value.node_);
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &value.node_->raw);
}

Descriptor& Descriptor::set(Name name, const std::vector<Descriptor>& values) {
  std::vector<cudnnBackendDescriptor_t> raws;
  for (const Descriptor& value : values) {
    node_->kept.push_back(value.node_);
    raws.push_back(value.raw());
  }
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(raws), raws.data());
}

Descriptor& Descriptor::finalize(const char* what) {
  check(cudnnBackendFinalize(raw()), what);
  return *this;
}

std::vector<Descriptor> Descriptor::children(Name name, cudnnBackendDescriptorType_t type, std::int64_t limit) const {
  // cuDNN fills descriptors that the caller has created.
  std::vector<Descriptor> children;
  std::vector<cudnnBackendDescriptor_t> raws;
  for (std::int64_t index = 0; index < limit; ++index) {
    children.emplace_back(type).node_->kept.push_back(node_);
    raws.push_back(children.back().raw());
  }
  if (limit == 0) return children;
  children.erase(children.begin() + get(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, limit, raws.data()), children.end());
  return children;
}

std::int64_t Descriptor::get(Name name, Kind kind, std::int64_t limit, void* values) const {
  std::int64_t count = 0;
  check(cudnnBackendGetAttribute(raw(), name, kind, limit, &count, values), "cudnnBackendGetAttribute");
  return limit == 0 ? count : std::min(count, limit);
}

}  // namespace opdiff::cudnn
