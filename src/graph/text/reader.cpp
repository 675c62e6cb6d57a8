#include "graph/text/reader.h"

#include <algorithm>
#include <charconv>
#include <memory>

#include "graph/random.h"
#include "graph/text/syntax.h"
#include "support/error.h"

namespace ingot::text {
namespace {

size_t tokenLength(std::string_view text) {
  if (text.empty()) return 0;
  if (text[0] == '"') return std::min(text.find('"', 1), text.size() - 1) + 1;
  if (!isWordCharacter(text[0])) {
    return std::ranges::count(infixOperators, text.substr(0, 2), &InfixOperator::symbol) != 0
               ? std::min<size_t>(2, text.size())
               : 1;
  }
  size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool inNumber = c == '.' || ((c == '-' || c == '+') && text[length - 1] == 'e');
    if (!isWordCharacter(c) && !(isDigit(text[0]) && inNumber)) break;
  }
  return length;
}

template <typename Number, typename... Base>
bool readAll(std::string_view text, Number& number, Base... base) {
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number, base...);
  return error == std::errc() && stop == end;
}

}  // namespace

Reader::Reader(std::string_view text) : rest_(text) { advance(); }

void Reader::advance() {
  for (bool comment = false; !rest_.empty(); rest_.remove_prefix(1)) {
    const char c = rest_[0];
    if (c == '\n') ++line_;
    comment = c == '#' || (comment && c != '\n');
    if (!comment && c != ' ' && c != '\n' && c != '\t' && c != '\r') break;
  }
  token_ = rest_.substr(0, tokenLength(rest_));
  rest_.remove_prefix(token_.size());
}

std::string_view Reader::peek(int ahead) const {
  Reader copy = *this;
  for (; ahead > 0; --ahead) copy.advance();
  return copy.token_;
}

std::string_view Reader::take() {
  if (token_.empty()) fail("more");
  const std::string_view token = token_;
  advance();
  return token;
}

bool Reader::accept(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void Reader::expect(std::string_view token) {
  if (!accept(token)) fail(fmt::format("'{}'", token));
}

bool Reader::nextItem(std::string_view close, bool first) {
  if (accept(close)) return false;
  if (!first && !accept(",")) fail(fmt::format("',' or '{}'", close));
  return true;
}

void Reader::fail(std::string_view expected) const {
  if (token_.empty()) invalid("expected {}, but the text ends", expected);
  invalid("expected {}, but found '{}'", expected, token_);
}

bool Reader::atNumber() const {
  const std::string_view token = peek(token_ == "-" ? 1 : 0);
  return (!token.empty() && isDigit(token[0])) || token == "true" || token == "false" || token == "nan" ||
         token == "inf";
}

bool Reader::atTensorType() const { return dtypeNamed(token_) && peek(1) == "["; }

std::string Reader::name() {
  const bool word = !token_.empty() && isWordCharacter(token_[0]) && !isDigit(token_[0]);
  if (!word || std::ranges::count(keywords, token_) != 0 || dtypeNamed(token_)) fail("a name");
  return std::string(take());
}

std::string Reader::quoted() {
  if (token_.size() < 2 || token_.front() != '"' || token_.back() != '"') fail("a quoted name");
  std::string text;
  for (size_t i = 1; i + 1 < token_.size(); ++i) {
    auto c = static_cast<unsigned char>(token_[i]);
    if (c == '\\') {
      if (!readAll(token_.substr(i + 1, 2), c, 16)) fail("two hexadecimal digits after a backslash");
      i += 2;
    }
    text += static_cast<char>(c);
  }
  advance();
  return text;
}

Scalar Reader::number() {
  if (token_ == "true" || token_ == "false") return Scalar::ofBits(DType::Bool, take() == "true");
  const bool negative = accept("-");
  constexpr uint64_t signBit = uint64_t{1} << 63;
  if (uint64_t whole = 0; readAll(token_, whole) && (!negative || (whole > 0 && whole <= signBit))) {
    advance();
    return Scalar::ofBits(!negative && whole >= signBit ? DType::U64 : DType::I64, negative ? -whole : whole);
  }
  double real = 0;
  if (!readAll(token_, real)) fail("a number");
  advance();
  return Scalar::ofReal(DType::F64, negative ? -real : real);
}

Scalar Reader::scalar(DType dtype) {
  const Scalar written = number();
  const Scalar value = written.to(dtype);
  if (!isFloat(dtype) && value.real() != written.real())
    invalid("{} does not fit {}", toString(written), nameOf(dtype));
  return value;
}

int64_t Reader::integer() { return scalar(DType::I64).integer(); }

Dims Reader::dims() {
  Dims dims;
  expect("[");
  while (nextItem("]", dims.empty())) dims.push_back(integer());
  return dims;
}

DType Reader::dtype() {
  const std::optional<DType> dtype = dtypeNamed(token_);
  if (!dtype) fail("an element type");
  advance();
  return *dtype;
}

TensorType Reader::tensorType() { return {dtype(), dims()}; }

Tensor Reader::tensor() {
  const TensorType type = tensorType();
  if (accept("random")) {
    expect("(");
    Random random(integer());
    expect(",");
    const double low = number().real();
    expect(",");
    const double high = number().real();
    expect(")");
    return random.tensor(type, low, high);
  }
  std::vector<Scalar> elements;
  expect("{");
  while (nextItem("}", elements.empty())) elements.push_back(scalar(type.dtype));
  if (elements.size() == 1) return Tensor::filled(type.shape, elements[0]);
  if (std::ssize(elements) != type.elements()) invalid("{} cannot hold {} elements", toString(type), elements.size());
  return Tensor::generate(type, [&](int64_t position) { return elements[position]; });
}

}  // namespace ingot::text
