// A descriptor of cuDNN's graph API.
#pragma once

#include "ops/cudnn/status.hpp"

namespace opdiff::cudnn {

/// Copies share the descriptor. It keeps alive the descriptors that it was given, since a graph's nodes are shared.
class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;
  using Kind = cudnnBackendAttributeType_t;

  explicit Descriptor(cudnnBackendDescriptorType_t type);

  cudnnBackendDescriptorType_t type() const { return node_->type; }
  cudnnBackendDescriptor_t raw() const { return node_->raw; }

  Descriptor& set(Name name, Kind kind, std::int64_t count, const void* values);
  Descriptor& set(Name name, const plugin::Sizes& values);
  Descriptor& set(Name name, std::int64_t value) { return set(name, CUDNN_TYPE_INT64, 1, &value); }
  Descriptor& set(Name name, cudnnDataType_t value) { return set(name, CUDNN_TYPE_DATA_TYPE, 1, &value); }
  Descriptor& set(Name name, const Descriptor& value);
  Descriptor& set(Name name, const std::vector<Descriptor>& values);
  /// `what` names the descriptor in an error.
  Descriptor& finalize(const char* what);

  /// At most `limit` values.
  template <class Value>
  std::vector<Value> values(Name name, Kind kind, std::int64_t limit) const {
    std::vector<Value> read(limit);
    read.resize(get(name, kind, limit, read.data()));
    return read;
  }
  std::int64_t integer(Name name) const { return values<std::int64_t>(name, CUDNN_TYPE_INT64, 1).at(0); }
  /// How many descriptors `children` may give.
  std::int64_t count(Name name) const { return get(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr); }
  std::vector<Descriptor> children(Name name, cudnnBackendDescriptorType_t type, std::int64_t limit) const;

 private:
  struct Node {
    explicit Node(cudnnBackendDescriptorType_t type);
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;
    ~Node() { cudnnBackendDestroyDescriptor(raw); }

    cudnnBackendDescriptorType_t type;
    cudnnBackendDescriptor_t raw = nullptr;
    std::vector<std::shared_ptr<Node>> kept;
  };

  std::int64_t get(Name name, Kind kind, std::int64_t limit, void* values) const;

  std::shared_ptr<Node> node_;
};

}  // namespace opdiff::cudnn
