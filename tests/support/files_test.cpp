#include <algorithm>
#include <csignal>
#include <fstream>
#include <map>
#include <thread>

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/error.h"
#include "support/mapped_file.h"
#include "support/output_files.h"

namespace ingot {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Files : public testing::Test {
 protected:
  /// By relative path. A folder reads as "/".
  using Listing = std::map<std::string, std::string>;

  Files() {
    fs::create_directories(folder);
    std::ofstream(folder / "a") << "old a";
    std::ofstream(folder / "b") << "old b";
  }
  ~Files() override { fs::remove_all(folder); }

  Listing listing() const {
    Listing all;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      std::string& text = all[entry.path().lexically_relative(folder).string()] = "/";
      if (!entry.is_directory()) std::getline(std::ifstream(entry.path()), text, '\0');
    }
    return all;
  }

  static void retireOld(OutputFiles& files) {
    for (const char* name : {"a", "b", "never there", "kept"}) files.retire(name, startsWith("old"));
  }

  const fs::path folder = fs::path(testing::TempDir()) / fmt::format("ingot-files-{}", getpid());
  const Listing untouched{{"a", "old a"}, {"b", "old b"}};
};

TEST_F(Files, AreReplacedAndRemovedByCommit) {
  fs::create_directory(folder / "kept");
  OutputFiles files(folder);
  files.add("a", "new a");
  files.add("c", "new c");
  retireOld(files);
  EXPECT_THAT(listing(), testing::IsSupersetOf(untouched));
  files.commit();
  EXPECT_THAT(listing(), testing::IsSupersetOf(Listing{{"a", "new a"}, {"c", "new c"}, {"kept", "/"}}));
  EXPECT_FALSE(fs::exists(folder / "b"));
}

TEST_F(Files, OfOthersAreNeitherReplacedNorRemoved) {
  fs::create_symlink("a", folder / "link");
  const Listing before = listing();
  for (const char* name : {"b", "link"}) {
    const auto write = [&] {
      OutputFiles files(folder);
      for (const char* old : {"a", "b", "link"}) files.retire(old, startsWith("old a"));
      files.add("a", "new a");
      files.add(name, "new");
      files.commit();
    };
    EXPECT_THAT(write, ThrowsMessage<Error>(HasSubstr("cannot write " + (folder / name).string())));
    EXPECT_EQ(listing(), before);
  }
}

TEST_F(Files, ThatAreInputsStay) {
  {
    OutputFiles files(folder, {folder / "." / "b"});
    retireOld(files);
    EXPECT_THAT([&] { files.add("b", "new b"); }, ThrowsMessage<Error>(HasSubstr("its own input")));
    files.commit();
  }
  EXPECT_EQ(listing(), (Listing{{"b", "old b"}}));
}

TEST_F(Files, LeaveNoTraceWithoutCommit) {
  for (const fs::path& place : {folder, folder / "new" / "newer"}) {
    OutputFiles files(place);
    files.add("a", "new a");
    retireOld(files);
  }
  EXPECT_EQ(listing(), untouched);
}

TEST_F(Files, ComeBackIfACommitFailsHalfway) {
  const auto write = [&] {
    OutputFiles files(folder);
    files.add("a", "new a");
    retireOld(files);
    files.add("c", "new c");
    files.add(std::string(300, 'x'), "too long a name");
    files.commit();
  };
  EXPECT_THAT(write, ThrowsMessage<Error>(HasSubstr("too long")));
  EXPECT_EQ(listing(), untouched);
}

TEST_F(Files, AreNotHalfWrittenWhenSpaceRunsOut) {
  const auto write = [&](size_t size) {
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit limit{100, 100};
    setrlimit(RLIMIT_FSIZE, &limit);
    try {
      OutputFiles files(folder);
      files.add("a", "new a");
      files.add("b", std::string(size, 'x'));
      files.commit();
    } catch (const Error& error) {
      _exit(error.kind() == Error::Kind::System ? 1 : 2);
    }
  };
  // The first fails only when the file is closed.
  for (const size_t size : {200, 200'000}) EXPECT_EXIT(write(size), testing::ExitedWithCode(1), "");
  EXPECT_EQ(listing(), untouched);
}

TEST_F(Files, ThatAKillLeftAreSweptByTheNextWriter) {
  const auto die = [&] {
    OutputFiles files(folder);
    files.add("a", "new a");
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(die(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(listing().size(), untouched.size() + 3);
  OutputFiles(folder).commit();
  EXPECT_EQ(listing(), untouched);
}

TEST_F(Files, OfOthersAreNotSwept) {
  for (const char* name : {".ingot-backup", "numbers"}) fs::create_directory(folder / name);
  std::ofstream(folder / ".ingot-backup" / "notes") << "mine";
  std::ofstream(folder / "numbers" / "0") << "mine";
  fs::create_directory_symlink("numbers", folder / ".ingot-linked");
  const Listing before = listing();
  OutputFiles(folder).commit();
  EXPECT_EQ(listing(), before);
}

TEST_F(Files, AreRemovedBeforeASignalEndsTheProcess) {
  const auto die = [&] {
    std::signal(SIGTERM, [](int number) {
      if (!InterruptionGuard::postpone(number)) _exit(1);
    });
    try {
      OutputFiles first(folder / "new");
      OutputFiles second(folder / "new" / "newer");
      first.add("a", "new a");
      second.add("b", [](const ByteSink&) { std::raise(SIGTERM); });
      first.commit();
    } catch (const Error&) {
      _exit(2);
    }
  };
  EXPECT_EXIT(die(), testing::ExitedWithCode(1), "");
  EXPECT_EQ(listing(), untouched);
}

/// Each round first looks at what the last writer left.
bool findsNoMixture(const fs::path& folder, const char* text) {
  for (int round = 0; round < 100; ++round) {
    OutputFiles files(folder);
    if (mapFile(folder / "a").text().front() != mapFile(folder / "b").text().front()) return false;
    for (const char* name : {"a", "b"}) {
      files.retire(name, startsWith(""));
      files.add(name, text);
    }
    files.commit();
  }
  return true;
}

TEST_F(Files, OfSeveralThreadsDoNotMix) {
  std::vector<std::jthread> threads;
  for (const char* text : {"1", "2", "3", "4"}) {
    threads.emplace_back([this, text] { EXPECT_TRUE(findsNoMixture(folder, text)); });
  }
  threads.clear();
  EXPECT_EQ(listing().size(), 2);
}

TEST_F(Files, OfSeveralProcessesDoNotMix) {
  std::vector<pid_t> children;
  for (const char* text : {"1", "2", "3", "4"}) {
    if (children.emplace_back(fork()) == 0) [&]() noexcept { _exit(findsNoMixture(folder, text) ? 0 : 1); }();
  }
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  EXPECT_EQ(listing().size(), 2);
}

TEST_F(Files, StayReadableWhenCutShortLater) {
  std::ofstream(folder / "a") << std::string(100'000, 'x');
  const SharedBytes bytes = mapFile(folder / "a");
  fs::resize_file(folder / "a", 0);
  EXPECT_EQ(std::ranges::count(bytes.span(), std::byte{'x'}), 100'000);
}

}  // namespace
}  // namespace ingot
