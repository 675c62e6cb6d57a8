#include "ingot/buffer_table.h"

#include <gmock/gmock.h>

#include "memory/complaint.h"

namespace ingot::memory {
namespace {

using ::testing::ElementsAre;

std::string asUtf16(std::string_view ascii, bool bigEndian) {
  std::string bytes = bigEndian ? "\xfe\xff" : "\xff\xfe";
  for (const char c : ascii) bytes += bigEndian ? std::string{0, c} : std::string{c, 0};
  return bytes;
}

TEST(BufferTable, ReadsCsvAsPeopleSaveIt) {
  const std::string plain = "id,lower,upper,size\na,0,2,1024\nb,-1,3,64\n";
  const std::string files[] = {
      plain,
      "\ufeffid,lower,upper,size\r\na,0,2,1024\r\nb,-1,3,64",
      "id,lower,upper,size\ra,0,2,1024\rb,-1,3,64\r",
      "Size;UPPER;Lower;Id\n1024,00;2;0;a\n64;3;-1;b\n",
      "id\tlower\tupper\tsize\t\na\t0\t2\t0x400\t\n\t\t\t\t\nb\t-1\t+3\t64.0\t\n",
      " id , lower , upper , size\n a ,\t0, 2,\u00a01024 \n\n b , -1, 3, 64\n",
      "\"id\", \"lower\",\"upper\" ,\"size\"\n\"a\",\"0\",\"2\",\"1024\"\n\"b\",-1,3,\" 64 \"\n",
      "\"Sizes\" of my buffers, by id\n\nsep=;\nid;lower;upper;size\na;0;2;1024\n# the second\nb;-1;3;64\n",
      ",note,id,lower,upper,size,alignment\n0,\"two\nlines\",a,0,2,1024,1\n1,,b,-1,3,64\n",
      asUtf16(plain, false),
      asUtf16(plain, true),
  };
  for (const std::string& file : files) {
    SCOPED_TRACE(file);
    const BufferTable table = readBufferTable(file);
    EXPECT_THAT(table.ids, ElementsAre("a", "b"));
    EXPECT_THAT(table.buffers, ElementsAre(LiveBuffer{0, 2, 1024}, LiveBuffer{-1, 3, 64}));
  }
}

TEST(BufferTable, NamesTheLineOfAnythingAmbiguous) {
  const std::string header = "id,lower,upper,size\n";
  const std::pair<std::string, const char*> cases[] = {
      {"", "no line is a header"},
      {"a,0,1,8\n", "no line is a header"},
      {"title\nid,start,upper,size\n", "line 2: the header has no column 'lower'"},
      {"id,lower,upper,size,SIZE\n", "line 1: the header has two columns 'size'"},
      {header + "\na,0,1,1,024\n", "line 3: there are 5 cells, but the header has 4"},
      {header + "a,0,1,\"1,024\"\n", "line 2: the size '1,024' is not a whole number"},
      {header + "a,0,1,1.000\n", "line 2: the size '1.000' is not a whole number"},
      {header + "a,0,1,1.05E+06\n", "line 2: the size '1.05E+06' is not a whole number"},
      {header + "a,0,1,4K\n", "line 2: the size '4K' is not a whole number"},
      {header + "a,0,1,99999999999999999999\n", "line 2: the size 99999999999999999999 is too large"},
      {header + "a,0,1\n", "line 2: the size is missing"},
      {header + ",0,1,8\n", "line 2: the id is missing"},
      {header + "a,1,1,8\n", "line 2: the lifetime is empty"},
      {header + "\"a\nb\",0,1,8\nc,0,1,-8\n", "line 4: the size -8 is negative"},
      {header + "a,0,1,8\r\na,1,2,8\n", "line 3: the id 'a' is also on line 2"},
      {header + "\"a,0,1,8\nb,0,1,8\n", "line 2: a quote is never closed"},
      {header + "\"a\"b,0,1,8\n", "line 2: text follows a closing quote"},
      {header + "a,0,1,8\nb,1,2,4\nTotal,1,3,12\n", "line 4: 'Total' looks like a row of totals"},
      {header + "a,0,1,8\nb,1,2,4\ntotal,1,3,4\n", "no error"},
      {header + "\"a\"b,0,1,8\n\"c\",0,1,8\n", "line 2: text follows a closing quote"},
      {asUtf16(header, false) + "a", "the file starts as UTF-16, but is not"},
      {asUtf16(header, false) + "\1\xd8", "the file starts as UTF-16, but is not"},
      {std::string("PK\3\4\0", 5), "this is not a text file"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT(testing::complaintOf([&] { readBufferTable(each.first); }), ::testing::StartsWith(each.second));
  }
}

TEST(BufferTable, WritesItsColumnsBack) {
  BufferTable table = readBufferTable("Note;ID;Offset;lower;upper;size;alignment\nsay \"hi\";a,b;99;0;1;0x10;8\n");
  EXPECT_EQ(table.buffers.at(0).alignment, 8);
  table.setColumn("offset", {"0"});
  table.setColumn("evicted", {""});
  EXPECT_EQ(table.toCsv(),
            "Note,id,offset,lower,upper,size,alignment,evicted\n\"say \"\"hi\"\"\",\"a,b\",0,0,1,16,8,\n");
}

TEST(BufferTable, WritesNoFormula) {
  const BufferTable table = readBufferTable(
      "id,lower,upper,size,=note\n=1+1,-2,1,8,-1.5\n@a,0,1,8,-a\n+1,0,1,8,a;=b\n''=1,0,1,8,'a\n-1+1,0,1,8,''-1\n");
  EXPECT_THAT(table.ids, ElementsAre("=1+1", "@a", "+1", "'=1", "-1+1"));
  EXPECT_EQ(table.toCsv(),
            "id,lower,upper,size,'=note\n'=1+1,-2,1,8,-1.5\n'@a,0,1,8,'-a\n'+1,0,1,8,\"a;=b\"\n''=1,0,1,8,'a\n"
            "'-1+1,0,1,8,''-1\n");
  const BufferTable again = readBufferTable(table.toCsv());
  EXPECT_EQ(again.columns, table.columns);
  for (size_t i = 0; i < table.rows.size(); ++i) EXPECT_EQ(again.rows.at(i).cells, table.rows[i].cells);
}

}  // namespace
}  // namespace ingot::memory
