//===- RunMain.cpp - fuse-run ---------------------------------------------===//

#include "Tools/Tools.h"

#include "Pipelines/OutputFiles.h"
#include "Tools/Run/Arguments.h"
#include "Tools/Run/Benchmark.h"
#include "Tools/Run/Check.h"
#include "Tools/Run/Numeric/Npy.h"
#include "Tools/Run/Types.h"
#include "fuse/Registration.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/WithColor.h"

#include <iostream>

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::run;
using llvm::createStringError;
using llvm::formatv;
namespace cl = llvm::cl;

namespace {

struct Flags {
  cl::OptionCategory category{"fuse-run options"};
  cl::cat listed{category};

  cl::opt<std::string> path{cl::Positional,
                            cl::desc("<IR file, or - for standard input>"),
                            cl::init("-"), listed};
  cl::opt<std::string> function{
      "function", cl::value_desc("name"),
      cl::desc("Default: main, or the only public function"), listed};
  cl::opt<std::string> device{
      "device", cl::value_desc("device"),
      cl::desc(
          "cpu, cuda:N, hip:N or sim:CHIP. Default: the first GPU, or cpu"),
      listed};
  cl::list<std::string> inputs{
      "input", cl::value_desc("input"),
      cl::desc(
          "The next argument: x.npy, 8x4096 (random), 8x4096=2, =2 or random"),
      listed};
  cl::list<std::string> outputs{"output", cl::value_desc("y.npy"),
                                cl::desc("Where to write the next result"),
                                listed};
  cl::opt<bool> check{"check",
                      cl::desc("Compare the results with the source program's"),
                      listed};
  cl::opt<bool> benchmark{
      "benchmark",
      cl::desc("Time each fused kernel beside a copy of the same bytes"),
      listed};
  cl::opt<uint64_t> seed{"seed", cl::value_desc("number"),
                         cl::desc("Chooses the random inputs"), listed};

  cl::opt<bool> dependentLaunch{
      "dependent-launch", cl::init(true),
      cl::desc("Overlap a launch with the previous kernel (default: true)"),
      listed};
  cl::opt<bool> batchInvariant{
      "batch-invariant",
      cl::desc("A row's bits do not depend on the row count"), listed};
  cl::opt<std::string> schedule{
      "schedule", cl::value_desc("schedule"),
      cl::desc("Try this schedule before those of the rule"), listed};
  cl::opt<bool> cache{"cache", cl::init(true),
                      cl::desc("Keep compiled code on disk (default: true)"),
                      listed};

  // For the project's own tests.
  cl::list<std::string> layouts{"test-layout", cl::ReallyHidden,
                                cl::CommaSeparated, listed};
  cl::list<std::string> candidates{"test-candidate", cl::ReallyHidden, listed};
  cl::opt<bool> batch{"test-batch", cl::ReallyHidden, listed};
};

} // namespace

static Expected<Settings> getSettings(const Flags &flags) {
  Settings settings;
  if (Error error =
          toError(flags.device.getNumOccurrences()
                      ? runtime::getDevice(flags.device, settings.device)
                      : runtime::getDefaultDevice(settings.device)))
    return error;
  settings.compileOptions =
      formatv("dependent-launch={0} batch-invariant={1} cache={2}",
              flags.dependentLaunch.getValue(), flags.batchInvariant.getValue(),
              flags.cache.getValue());
  if (std::string schedule = flags.schedule; !schedule.empty()) {
    llvm::erase(schedule, ' ');
    settings.compileOptions += " schedule=" + schedule;
  }
  settings.layouts.assign(flags.layouts.begin(), flags.layouts.end());
  return settings;
}

static Error checkOutputs(func::FuncOp function, ArrayRef<std::string> paths) {
  if (paths.size() > function.getNumResults())
    return createStringError(
        formatv("there are {0} outputs, but '{1}' gives {2}", paths.size(),
                function.getName(), function.getNumResults()));
  return checkOutputPaths(paths);
}

static Error writeOutputs(ArrayRef<std::string> paths, ArrayRef<Array> arrays) {
  std::vector<NpyFile> encoded(paths.size());
  std::vector<OutputFile> files;
  for (auto [path, file, array] : llvm::zip_first(paths, encoded, arrays)) {
    if (Error error = encodeNpy(array).moveInto(file))
      return error;
    StringRef elements(file.elements.getData(), file.elements.getBytes());
    files.push_back({path, {file.header, elements}});
  }
  return writeOutputFiles(files);
}

static void printResults(TypeRange types, ArrayRef<Array> results,
                         raw_ostream &os) {
  for (auto [i, type, result] : llvm::enumerate(types, results)) {
    os << "result " << i << ": " << formatType(type, result.shape);
    Extremes extremes = findExtremes(result);
    if (extremes.nans < result.getSize())
      os << llvm::format(", from %.6g to %.6g", extremes.least,
                         extremes.greatest);
    if (extremes.nans > 0)
      os << ", " << extremes.nans << " NaN";
    os << '\n';
  }
}

/// Reads results that stand in for the device's, by which the check is tested.
static Expected<std::vector<Array>>
readCandidates(func::FuncOp function, ArrayRef<std::string> paths) {
  Builder builder(function);
  OwningOpRef<func::FuncOp> reader = func::FuncOp::create(
      function.getLoc(), "results",
      builder.getFunctionType(function.getResultTypes(), {}));
  reader->addEntryBlock();
  return createArguments(*reader, paths, /*seed=*/0);
}

static Expected<std::vector<Array>> execute(Execution &execution,
                                            ArrayRef<Array> arguments,
                                            const Settings &settings,
                                            bool checksArguments) {
  if (Error error = execution.prepare(arguments, settings))
    return error;
  Expected<std::vector<Array>> results = execution.run();
  if (results && checksArguments)
    if (Error error = execution.checkArguments())
      return error;
  return results;
}

static Error runOnce(const Flags &flags, const DialectRegistry &registry,
                     raw_ostream &os) {
  Settings settings;
  if (Error error = getSettings(flags).moveInto(settings))
    return error;
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  Source source;
  if (Error error = source.load(context, flags.path, flags.function))
    return error;
  func::FuncOp function = source.getFunction();
  if (Error error = checkOutputs(function, flags.outputs))
    return error;
  os << "function " << function.getName() << " on "
     << settings.device->getName();
  if (settings.device->getTarget() != settings.device->getName())
    os << " (" << settings.device->getTarget() << ')';
  os << '\n';
  source.printFusion(os);
  os.flush();

  std::vector<Array> arguments, results;
  {
    // The device's memory is given back before the reference needs its own.
    Execution execution;
    if (Error error = execution.compile(source.getIsolated(), settings))
      return error;
    if (Error error = createArguments(function, flags.inputs, flags.seed)
                          .moveInto(arguments))
      return error;
    if (Error error =
            (flags.candidates.empty()
                 ? execute(execution, arguments, settings, flags.check)
                 : readCandidates(function, flags.candidates))
                .moveInto(results))
      return error;
  }
  printResults(function.getResultTypes(), results, os);
  os.flush();
  if (flags.check)
    if (Error error = checkResults(source, arguments, results, os))
      return error;
  os.flush();
  if (flags.benchmark)
    if (Error error = benchmarkKernels(source, arguments, settings, os))
      return error;
  if (Error error = takeStreamError(llvm::outs(), "<stdout>"))
    return error;
  return writeOutputs(flags.outputs, results);
}

static int runAndReport(const Flags &flags, const DialectRegistry &registry) {
  // A result that goes to standard output has it to itself.
  bool isPiped = llvm::any_of(flags.outputs, isStandardOutput);
  Error error = runOnce(flags, registry, isPiped ? llvm::errs() : llvm::outs());
  error = llvm::joinErrors(std::move(error),
                           takeStreamError(llvm::outs(), "<stdout>"));
  if (!error)
    return 0;
  llvm::WithColor::error(llvm::errs(), "fuse-run")
      << toString(std::move(error)) << '\n';
  return 1;
}

/// Runs each line of standard input as a command line, its words separated by
/// tabs, and prints its status. Opening a GPU costs more than most tests do.
static void runBatch(const Flags &flags, const DialectRegistry &registry) {
  for (std::string line; std::getline(std::cin, line);) {
    std::vector<std::string> words{"fuse-run"};
    for (StringRef word : llvm::split(line, '\t'))
      words.push_back(word.str());
    auto argv = llvm::map_to_vector(
        words, [](const std::string &word) { return word.c_str(); });
    cl::ResetAllOptionOccurrences();
    bool parsed = cl::ParseCommandLineOptions(static_cast<int>(argv.size()),
                                              argv.data(), "", &llvm::errs());
    int status = parsed ? runAndReport(flags, registry) : 1;
    llvm::outs() << "exit status " << status << '\n';
    llvm::outs().flush();
  }
}

int fuseRunMain(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  static Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  cl::ParseCommandLineOptions(
      argc, argv, "Fuses a function of linalg on tensors, and runs it\n");

  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerFuse(registry);
  if (!flags.batch)
    return runAndReport(flags, registry);
  runBatch(flags, registry);
  return 0;
}
