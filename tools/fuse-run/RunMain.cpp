//===- RunMain.cpp - fuse-run ---------------------------------------------===//

#include "Tools.h"

#include "Support/OutputFiles.h"
#include "Target/Chips.h"
#include "fuse-run/Arguments.h"
#include "fuse-run/Benchmark.h"
#include "fuse-run/Check.h"
#include "fuse-run/Numeric/Npy.h"
#include "fuse-run/Types.h"
#include "fuse/Registration.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "llvm/ADT/StringExtras.h"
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

/// The exit status where nothing failed, but `--check` cannot judge a result.
constexpr int kCannotJudge = 2;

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
  cl::list<std::string> weights{
      "weights", cl::value_desc("model.safetensors"),
      cl::desc("A file that holds arguments which are marked as weights"),
      listed};
  cl::list<std::string> outputs{"output", cl::value_desc("y.npy"),
                                cl::desc("Where to write the next result"),
                                listed};
  cl::opt<bool> check{"check",
                      cl::desc("Compare the results with the source program's"),
                      listed};
  cl::opt<bool> benchmark{
      "benchmark",
      cl::desc("Time the function, and each fused kernel beside a copy"),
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
  cl::opt<bool> matmuls{
      "matmuls", cl::init(true),
      cl::desc("Give matmuls kernels with epilogues (default: true)"), listed};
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
  auto isTarget = [](std::string_view chip) { return bool(lookupChip(chip)); };
  if (Error error =
          toError(flags.device.getNumOccurrences()
                      ? runtime::getDevice(flags.device, settings.device)
                      : runtime::getDefaultDevice(isTarget, settings.device)))
    return error;
  settings.matmuls = flags.matmuls;
  settings.compileOptions =
      formatv("dependent-launch={0} batch-invariant={1} matmuls={2} cache={3}",
              flags.dependentLaunch.getValue(), flags.batchInvariant.getValue(),
              settings.matmuls, flags.cache.getValue());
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

/// Random weights serve a check or a benchmark, but results that are kept
/// would be taken for the model's.
static Error checkWeights(func::FuncOp function, const Flags &flags) {
  size_t all = 0, wanted = 0;
  for (unsigned i = 0; i < function.getNumArguments(); ++i)
    if (getWeightName(function, i)) {
      ++all;
      wanted += i >= flags.inputs.size();
    }
  if (all == 0 && !flags.weights.empty())
    return createStringError("there is --weights, but no argument of '" +
                             function.getName() + "' is marked as a weight");
  if (wanted == 0 || !flags.weights.empty())
    return Error::success();
  std::string lack =
      formatv("'{0}' takes {1} weight{2}, but there is no --weights",
              function.getName(), wanted, wanted == 1 ? "" : "s");
  if (!flags.outputs.empty())
    return createStringError(
        lack +
        "; name the .safetensors file that fuse-import wrote beside the IR");
  llvm::WithColor::warning(llvm::errs(), "fuse-run")
      << lack << "; random values stand in\n";
  return Error::success();
}

static Expected<std::vector<Array>> readArguments(func::FuncOp function,
                                                  const Flags &flags) {
  Expected<Weights> weights = Weights::open(flags.weights);
  if (!weights)
    return weights.takeError();
  return createArguments(function, flags.inputs, flags.seed, *weights);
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

/// Sets `unjudged` to the number of results that the check cannot judge.
static Error runOnce(const Flags &flags, const DialectRegistry &registry,
                     raw_ostream &os, size_t &unjudged) {
  Settings settings;
  if (Error error = getSettings(flags).moveInto(settings))
    return error;
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  Source source;
  if (Error error =
          source.load(context, flags.path, flags.function, settings.matmuls))
    return error;
  func::FuncOp function = source.getFunction();
  if (Error error = checkOutputs(function, flags.outputs))
    return error;
  if (Error error = checkWeights(function, flags))
    return error;
  os << "function " << function.getName() << " on "
     << settings.device->getName();
  if (settings.device->getTarget() != settings.device->getName())
    os << " (" << settings.device->getTarget() << ')';
  os << '\n';
  source.printFusion(os);
  os.flush();

  std::vector<Array> arguments, results;
  std::string wholeTime;
  {
    // The device's memory is given back before the reference needs its own.
    Execution execution;
    if (Error error = execution.compile(source.getIsolated(), settings))
      return error;
    if (Error error = readArguments(function, flags).moveInto(arguments))
      return error;
    if (Error error =
            (flags.candidates.empty()
                 ? execute(execution, arguments, settings, flags.check)
                 : readCandidates(function, flags.candidates))
                .moveInto(results))
      return error;
    if (flags.benchmark && flags.candidates.empty())
      if (Error error =
              benchmarkFunction(execution, settings).moveInto(wholeTime))
        return error;
  }
  if (std::string fault = settings.device->getLibraryFault(); !fault.empty())
    llvm::WithColor::warning(llvm::errs(), "fuse-run")
        << "matmuls of many rows ran on slower kernels, since " << fault
        << '\n';
  printResults(function.getResultTypes(), results, os);
  os.flush();
  if (flags.check)
    if (Error error =
            checkResults(source, arguments, results, os).moveInto(unjudged))
      return error;
  os.flush();
  if (flags.benchmark)
    if (Error error = benchmarkKernels(source, arguments, settings, os))
      return error;
  os << wholeTime;
  if (Error error = takeStreamError(llvm::outs(), "<stdout>"))
    return error;
  return writeOutputs(flags.outputs, results);
}

static int runAndReport(const Flags &flags, const DialectRegistry &registry) {
  // A result that goes to standard output has it to itself.
  bool isPiped = llvm::any_of(flags.outputs, isStandardOutput);
  size_t unjudged = 0;
  Error error =
      runOnce(flags, registry, isPiped ? llvm::errs() : llvm::outs(), unjudged);
  error = llvm::joinErrors(std::move(error),
                           takeStreamError(llvm::outs(), "<stdout>"));
  if (!error)
    return unjudged > 0 ? kCannotJudge : 0;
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
