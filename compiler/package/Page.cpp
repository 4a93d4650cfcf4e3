#include "compiler/package/Page.h"

#include "codegen/c/RuntimeStub.h"
#include "compiler/package/Report.h"
#include "support/Error.h"
#include "support/Table.h"
#include "support/Text.h"

#include <llvm/ADT/StringExtras.h>

namespace qc {
namespace {

constexpr int64_t rowHeight = 44, laneWidth = 9, colours = 8;

std::string escaped(llvm::StringRef text) {
  std::string result;
  llvm::raw_string_ostream stream(result);
  llvm::printHTMLEscaped(toPrintable(text), stream);
  return result;
}

/// A dot beside each row of the table. Edges that skip rows take lanes to the left.
std::string drawGraph(const Library &library) {
  Shape busyUntil;
  std::string edges, dots;
  auto middle = [](int64_t row) { return row * rowHeight + rowHeight / 2; };
  constexpr int64_t mostLanes = 12;
  for (auto [index, layer] : llvm::enumerate(library.layers)) {
    auto row = static_cast<int64_t>(index);
    for (int64_t source : layer.sources) {
      int64_t lane = 0;
      if (source + 1 < row) {
        lane = llvm::find_if(busyUntil, [&](int64_t last) { return last <= source; }) -
               busyUntil.begin();
        busyUntil.resize(std::max(std::ssize(busyUntil), lane + 1));
        busyUntil[lane] = row;
        lane = lane % mostLanes + 1;
      }
      edges += fmt::format(R"(<path d="M0 {0}q{1} 0 {1} 12V{2}q0 12 {3} 12"/>)", middle(source),
                           -lane * laneWidth, middle(row) - 12, lane * laneWidth);
    }
    dots += fmt::format(R"(<circle cy="{}" r="6" class="c{}"/>)", middle(row), index % colours);
  }
  int64_t width = std::min(std::ssize(busyUntil), mostLanes) * laneWidth + 20;
  return fmt::format(
      R"(<svg id="graph" width="{0}" height="{1}" viewBox="{2} 0 {0} {1}">{3}{4}</svg>)", width,
      std::ssize(library.layers) * rowHeight, 10 - width, edges, dots);
}

std::string drawArena(const Library &library) {
  constexpr double width = 1000, height = 260;
  double end = 1,
         top =
             static_cast<double>(std::max<int64_t>(library.arenaBytes + library.slowArenaBytes, 1));
  for (const Placement &each : library.placements)
    end = std::max(end, each.end);
  std::string boxes;
  for (const Placement &each : library.placements)
    boxes += fmt::format(
        R"(<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" class="c{}"><title>{}: {} bytes at {}</title></rect>)",
        each.begin / end * width,
        height * (1 - static_cast<double>(each.offset + each.bytes) / top),
        (each.end - each.begin) / end * width, height * static_cast<double>(each.bytes) / top,
        each.layer % colours, escaped(library.layers[each.layer].name), withCommas(each.bytes),
        withCommas(each.offset));
  auto peak = std::ranges::max_element(library.layers, {}, &LayerFacts::liveBytes);
  auto index = peak - library.layers.begin();
  return fmt::format(R"(<h2>Arena</h2>
<p>Layers run from left to right, and addresses rise upwards. The line marks the peak: {0} live bytes in <a href="#layer{1}">layer {1}</a>, {2}.</p>
<svg id="arena" viewBox="0 0 {3} {4}">{5}<path id="peak" d="M{6:.2f} 0V{4}"/></svg>
)",
                     withCommas(peak->liveBytes), index, escaped(peak->name), width, height, boxes,
                     peak->peakTime / end * width);
}

/// Numbers with a bar behind each.
struct Column {
  std::string heading;
  std::vector<std::optional<double>> values;
  int decimals = 0;

  std::string cell(size_t row, double greatest) const {
    if (!values[row])
      return "<td></td>";
    double value = values[row].value_or(0);
    return fmt::format(R"(<td class="number" style="--share:{:.1f}%">{}</td>)",
                       greatest > 0 ? std::max(100 * value / greatest, 0.0) : 0,
                       decimals ? fmt::format("{:.{}f}", value, decimals)
                                : withCommas(std::llround(value)));
  }
};

std::vector<Column> columnsOf(const Library &library, const Profile &profile) {
  std::vector<Column> columns;
  auto add = [&](const std::string &heading, int decimals, auto valueOf) {
    Column &column = columns.emplace_back(Column{heading, {}, decimals});
    for (const LayerFacts &layer : library.layers)
      column.values.emplace_back(valueOf(layer));
  };
  add("MACs", 0, [](const LayerFacts &layer) { return layer.multiplyAccumulates; });
  add("Flash for weights", 0, [](const LayerFacts &layer) { return layer.weightBytes; });
  add("Live RAM", 0, [](const LayerFacts &layer) { return layer.liveBytes; });
  if (!profile.layers.empty())
    add(profile.unit, profile.unit == "Microseconds" ? 2 : 0,
        [&](const LayerFacts &layer) { return profile.layers[&layer - library.layers.data()]; });
  if (library.accuracy) {
    llvm::StringMap<double> decibels;
    for (const recipes::Accuracy::Entry &entry : library.accuracy->layers)
      decibels[entry.name] = entry.decibels;
    add("SNR, dB", 1, [&](const LayerFacts &layer) {
      return layer.weightBytes > 0 && decibels.contains(layer.name)
                 ? std::optional(decibels.at(layer.name))
                 : std::nullopt;
    });
  }
  return columns;
}

std::string printLayers(const Library &library, const Profile &profile) {
  std::vector<Column> columns = columnsOf(library, profile);
  std::string text = "<tr><th>#</th><th>Nodes that run as one kernel</th>";
  std::vector<double> greatest;
  for (const Column &column : columns) {
    text += "<th class=\"number\">" + column.heading + "</th>";
    greatest.push_back(llvm::max_element(column.values)->value_or(0));
  }
  text += "</tr>\n";
  for (auto [index, layer] : llvm::enumerate(library.layers)) {
    text += fmt::format(
        R"(<tr id="layer{0}"><td>{0}</td><td class="layer" title="{1}"><b>{1}</b><small>{2}; {3}</small></td>)",
        index, escaped(llvm::join(layer.nodes, " + ")), escaped(layer.summary),
        escaped(layer.method));
    for (auto [column, most] : llvm::zip_equal(columns, greatest))
      text += column.cell(index, most);
    text += "</tr>\n";
  }
  return fmt::format("<h2>Layers</h2>\n<div id=\"layers\">{}<table>\n{}</table></div>\n",
                     drawGraph(library), text);
}

std::string paragraphs(llvm::StringRef text) {
  std::string html;
  for (llvm::StringRef line : llvm::split(text.trim(), '\n'))
    html += "<p>" + escaped(line) + "</p>\n";
  return html;
}

} // namespace

std::string toHtml(const Library &library, const Profile &profile) {
  return fmt::format(
      R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>
:root {{ --row: {1}px; }}
{2}</style>
<h1>{0}</h1>
{3}{4}{5}{6}<h2>Float</h2>
{7}</html>
)",
      escaped(library.model.fileName + " for " + library.target().name), rowHeight,
      runtimeStub("page.css"), paragraphs(describePorts(library.model) + describeSizes(library)),
      library.accuracy
          ? "<h2>Quantization</h2>\n" + paragraphs(library.accuracy->describe(/*withLayers=*/false))
          : "",
      library.placements.empty() ? "" : drawArena(library), printLayers(library, profile),
      paragraphs(describeFloats(library.model)));
}

} // namespace qc
