#include "read.h"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "support/error.h"

namespace ingot::python {
namespace {

/// Takes the result of a function of Python's C interface, which is null if it raised an exception.
nb::object orExpected(PyObject* result, std::string_view what, nb::handle given) {
  if (result) return nb::steal(result);
  PyErr_Clear();
  expected(what, given);
}

std::string textOf(const nb::object& bytes) {
  return {PyBytes_AsString(bytes.ptr()), static_cast<size_t>(PyBytes_Size(bytes.ptr()))};
}

int64_t integerWithin(nb::handle value, int64_t least, int64_t most) {
  if (PyBool_Check(value.ptr())) expected("an integer", value);
  const nb::object integer = orExpected(PyNumber_Index(value.ptr()), "an integer", value);
  int overflow = 0;
  const int64_t result = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow != 0 || result < least || result > most) usageError("the integer is out of range");
  return result;
}

}  // namespace

void expected(std::string_view what, nb::handle given) {
  constexpr size_t mostShown = 60;
  const std::string shown = nb::borrow<nb::str>(orExpected(PyObject_ASCII(given.ptr()), what, given.type())).c_str();
  usageError("expected {}, not {}", what, shown.size() <= mostShown ? shown : shown.substr(0, mostShown) + "...");
}

std::vector<nb::object> itemsOf(nb::handle value) {
  if (PyUnicode_Check(value.ptr()) || PyBytes_Check(value.ptr()) || nb::hasattr(value, "__fspath__")) {
    return {nb::borrow(value)};
  }
  if (!nb::hasattr(value, "__len__")) expected("a collection", value);
  PyObject* list = nb::hasattr(value, "items") ? PyMapping_Items(value.ptr()) : PySequence_List(value.ptr());
  const nb::object all = orExpected(list, "a collection", value);
  std::vector<nb::object> items;
  for (const nb::handle item : all) items.push_back(nb::borrow(item));
  return items;
}

size_t choiceOf(nb::handle value, const std::vector<std::string>& names) {
  const auto found = PyUnicode_Check(value.ptr()) ? std::ranges::find(names, as<std::string>(value)) : names.end();
  if (found == names.end()) expected(fmt::format("one of '{}'", fmt::join(names, "', '")), value);
  return found - names.begin();
}

void read(nb::handle value, bool& result) {
  if (!PyBool_Check(value.ptr())) expected("True or False", value);
  result = value.ptr() == Py_True;
}

void read(nb::handle value, int& result) {
  result = static_cast<int>(integerWithin(value, std::numeric_limits<int>::min(), std::numeric_limits<int>::max()));
}

void read(nb::handle value, int64_t& result) { result = integerWithin(value, INT64_MIN, INT64_MAX); }

void read(nb::handle value, size_t& result) { result = integerWithin(value, 0, PTRDIFF_MAX); }

void read(nb::handle value, double& result) {
  if (PyBool_Check(value.ptr()) || !nb::try_cast(value, result)) expected("a number", value);
}

void read(nb::handle value, std::string& result) {
  result = textOf(orExpected(PyUnicode_AsEncodedString(value.ptr(), "utf-8", "surrogateescape"), "a string", value));
}

void read(nb::handle value, std::filesystem::path& result) {
  PyObject* bytes = nullptr;
  PyUnicode_FSConverter(value.ptr(), static_cast<void*>(&bytes));
  result = textOf(orExpected(bytes, "a path", value));
}

void read(nb::handle value, std::vector<double>& result) {
  const nb::object convert = nb::module_::import_("numpy").attr("asarray");
  const nb::object array = orExpected(PyObject_CallOneArg(convert.ptr(), value.ptr()), "numbers", value);
  if (as<std::string>(array.attr("dtype").attr("kind")).find_first_of("biuf") != 0) expected("numbers", value);
  const nb::object numbers = array.attr("ravel")().attr("tolist")();
  result.clear();
  for (const nb::handle number : numbers) result.push_back(PyFloat_AsDouble(number.ptr()));
}

}  // namespace ingot::python
