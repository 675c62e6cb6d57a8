#include <algorithm>
#include <cmath>
#include <string_view>
#include <vector>

#include <fmt/core.h>
#include <utf8.h>

#include "ingot/buffer_table.h"
#include "memory/hash.h"
#include "support/error.h"
#include "support/guard.h"

namespace ingot {
namespace {

constexpr double plotWidth = 1000;
constexpr double plotHeight = 560;
constexpr double fontSize = 12;
constexpr double letterWidth = 0.6 * fontSize;

std::string forXml(std::string_view text) {
  std::string safe;
  for (uint32_t code : utf8::utf8to32(utf8::replace_invalid(text))) {
    if (code < ' ' || code == 0xfffe || code == 0xffff) code = 0xfffd;
    const bool plain = code <= '~' && code != '<' && code != '>' && code != '&';
    safe += plain ? std::string(1, static_cast<char>(code)) : fmt::format("&#{};", code);
  }
  return safe;
}

/// Maps a range of numbers onto a length.
struct Axis {
  double from = 0;
  double to = 1;
  double length = 0;

  double at(double value) const { return (value - from) / std::max(to - from, 1.0) * length; }

  /// At most eleven round numbers in that base.
  std::vector<double> ticks(int base) const {
    double step = 1;
    while (step * 10 < to - from) step *= base;
    if (base == 10 && step > 1 && step * 5 >= to - from) step /= step * 2 >= to - from ? 5 : 2;
    std::vector<double> ticks;
    for (int i = 0; i <= 10; ++i) {
      if (const double tick = (std::ceil(from / step) + i) * step; tick <= to) ticks.push_back(tick);
    }
    return ticks;
  }
};

std::string label(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y + fontSize / 3, anchor,
                     forXml(text));
}

std::string line(double x1, double y1, double x2, double y2, std::string_view style) {
  return fmt::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' {}/>\n", x1, y1, x2, y2, style);
}

std::string grid(const Axis& time, const Axis& address) {
  constexpr std::string_view faint = "stroke='#ddd'";
  std::string svg = label(plotWidth / 2, plotHeight + 34, "middle", "time") + label(-8, -20, "end", "offset");
  for (const double tick : time.ticks(10)) {
    const double x = time.at(tick);
    svg += line(x, 0, x, plotHeight + 4, faint) + label(x, plotHeight + 14, "middle", fmt::format("{:.0f}", tick));
  }
  for (const double tick : address.ticks(2)) {
    const double y = plotHeight - address.at(tick);
    svg += line(-4, y, plotWidth, y, faint) + label(-8, y, "end", fmt::format("{:.0f}", tick));
  }
  return svg;
}

std::string box(const Drawing& drawing, size_t i, const Axis& time, const Axis& address) {
  const LiveBuffer& buffer = drawing.buffers[i];
  const std::string& name = drawing.names[i];
  const double x = time.at(static_cast<double>(buffer.lower));
  const double width = time.at(static_cast<double>(buffer.upper)) - x;
  const double y = plotHeight - address.at(static_cast<double>(drawing.offsets[i] + buffer.size));
  const double height = address.at(static_cast<double>(buffer.size));
  constexpr std::string_view colours[] = {"#9cc3e6", "#f4b980", "#a5d6a7", "#ef9a9a",
                                          "#c5b3e6", "#ffe082", "#80cbc4", "#d7bfae"};
  std::string svg = fmt::format(
      "<rect x='{:.2f}' y='{:.2f}' width='{:.2f}' height='{:.2f}' fill='{}' stroke='#333' stroke-width='{:.2f}'>"
      "<title>{}: {} bytes at {}, live from {} until {}</title></rect>\n",
      x, y, width, height, colours[memory::mix(i, 0) % std::size(colours)], std::min({0.5, width / 4, height / 4}),
      forXml(name), buffer.size, drawing.offsets[i], buffer.lower, buffer.upper);
  if (height >= fontSize && width >= letterWidth * static_cast<double>(name.size() + 1)) {
    svg += label(x + width / 2, y + height / 2, "middle", name);
  }
  return svg;
}

}  // namespace

std::string toSvg(const Drawing& drawing) try {
  if (drawing.offsets.size() != drawing.buffers.size() || drawing.names.size() != drawing.buffers.size()) {
    usageError("a drawing needs an offset and a name for each buffer");
  }
  Axis time{.length = plotWidth};
  if (!drawing.buffers.empty()) {
    time.from = static_cast<double>(std::ranges::min(drawing.buffers, {}, &LiveBuffer::lower).lower);
    time.to = static_cast<double>(std::ranges::max(drawing.buffers, {}, &LiveBuffer::upper).upper);
  }
  const Axis address{0, static_cast<double>(drawing.height), plotHeight};
  const double left = 16 + letterWidth * std::max(6.0, static_cast<double>(std::to_string(drawing.height).size()));
  constexpr double top = 40;

  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0:.0f}' height='{1}' viewBox='0 0 {0:.0f} {1}' "
      "font-family='monospace' font-size='{2}'>\n<style>text {{ pointer-events: none }}</style>\n"
      "<rect width='100%' height='100%' fill='white'/>\n<g transform='translate({3:.0f} {4})'>\n",
      left + plotWidth + 100, top + plotHeight + 50, fontSize, left, top);
  svg += label(plotWidth / 2, -20, "middle", drawing.title) + grid(time, address);
  for (size_t i = 0; i < drawing.buffers.size(); ++i) svg += box(drawing, i, time, address);
  const double bound = plotHeight - address.at(static_cast<double>(drawing.lowerBound));
  svg += line(0, bound, plotWidth + 4, bound, "stroke='#c00' stroke-dasharray='6 4'");
  return svg + label(plotWidth + 8, bound, "start", "lower bound") + "</g>\n</svg>\n";
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot
