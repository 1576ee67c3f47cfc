// The one format of every message between the runner and a worker. Both ends come from one build on one machine, so a
// number travels as its bytes, a list as its length and its items, and a struct as its members in order.
//
// To send a struct, define `members(T&)` in the namespace opdiff, to tie them.
#pragma once

#include <memory>
#include <optional>
#include <ranges>
#include <tuple>
#include <variant>

#include "harness/definition/attr.hpp"
#include "harness/numerics/dtype.hpp"

namespace opdiff {

inline auto members(Attr& m) { return std::tie(m.kind, m.is_list, m.integers, m.reals, m.text); }

namespace wire {

template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T>;
template <class T>
concept PlainList = Plain<typename T::value_type> && requires(T list) {
  list.data();
};

class Writer {
 public:
  template <class T>
  void put(const T& value) {
    if constexpr (Plain<T>) {
      put_bytes(&value, sizeof value);
    } else if constexpr (PlainList<T>) {
      put(value.size());
      put_bytes(value.data(), value.size() * sizeof(typename T::value_type));
    } else if constexpr (std::ranges::range<T>) {
      put<std::size_t>(std::ranges::distance(value));
      for (const auto& item : value) put(item);
    } else if constexpr (requires { *value; }) {
      put(static_cast<bool>(value));
      if (value) put(*value);
    } else {
      std::apply([&](const auto&... member) { (put(member), ...); }, members(const_cast<T&>(value)));
    }
  }
  template <class Key, class Value>
  void put(const std::pair<Key, Value>& entry) {
    put(entry.first);
    put(entry.second);
  }
  template <class... Choices>
  void put(const std::variant<Choices...>& value) {
    put(value.index());
    std::visit([&](const auto& chosen) { put(chosen); }, value);
  }

  std::string bytes;

 private:
  void put_bytes(const void* from, std::size_t count) { bytes.append(static_cast<const char*>(from), count); }
};

/// A backend may have damaged its worker, so no length is trusted.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : left_(bytes) {}

  template <class T>
  T take() {
    T value{};
    get(value);
    return value;
  }
  void finish() const { expect(left_.empty()); }

 private:
  static void expect(bool holds) {
    if (!holds) throw std::runtime_error("the message is garbled");
  }
  void get_bytes(void* into, std::size_t count) {
    expect(count <= left_.size());
    left_.remove_prefix(left_.copy(static_cast<char*>(into), count));
  }
  std::size_t length(std::size_t least_of_each) {
    const auto count = take<std::size_t>();
    expect(count <= left_.size() / least_of_each);
    return count;
  }

  template <class T>
  void get(T& value) {
    if constexpr (Plain<T>) {
      get_bytes(&value, sizeof value);
      if constexpr (std::is_same_v<T, DType>) expect(static_cast<std::size_t>(value) < kDTypes.size());
    } else if constexpr (PlainList<T>) {
      value.resize(length(sizeof(typename T::value_type)));
      get_bytes(value.data(), value.size() * sizeof(typename T::value_type));
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (auto left = length(1); left > 0; --left) get(value[take<typename T::key_type>()]);
    } else if constexpr (std::ranges::range<T>) {
      for (auto left = length(1); left > 0; --left) value.push_back(take<typename T::value_type>());
    } else {
      std::apply([&](auto&... member) { (get(member), ...); }, members(value));
    }
  }
  void get(bool& value) { value = take<std::uint8_t>() != 0; }
  template <class T>
  void get(std::optional<T>& value) {
    if (take<bool>()) value = take<T>();
  }
  template <class T>
  void get(std::shared_ptr<const T>& value) {
    if (take<bool>()) value = std::make_shared<T>(take<T>());
  }
  template <class... Choices>
  void get(std::variant<Choices...>& value) {
    const auto index = take<std::size_t>();
    expect(index < sizeof...(Choices));
    std::size_t place = 0;
    ((place++ == index ? void(value = take<Choices>()) : void()), ...);
  }

  std::string_view left_;
};

template <class Message>
std::string write(const Message& message) {
  Writer writer;
  writer.put(message);
  return std::move(writer.bytes);
}

/// Throws unless the bytes are just one such message.
template <class Message>
Message read(std::string_view bytes) {
  Reader reader(bytes);
  auto message = reader.take<Message>();
  reader.finish();
  return message;
}

}  // namespace wire
}  // namespace opdiff
