// Registers the C core with LLVM's pass manager, and hands its remarks to LLVM's diagnostics.
#include "ptx-native.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

#include <utility>

using namespace llvm;

namespace {

constexpr const char *PassName = "ptx-native";

// clang calls both the optimiser's hook and the back end's; the second has nothing left to do.
thread_local const Module *LastOptimised = nullptr;

DiagnosticLocation locationOf(const PTXNativeRemark &Remark) {
  return DebugLoc(cast_or_null<DILocation>(unwrap(Remark.location)));
}

template <typename Diagnostic>
void emitRemark(LLVMContext &Context, const PTXNativeRemark &Remark) {
  Diagnostic Note(PassName, Remark.step, locationOf(Remark),
                  unwrap<Instruction>(Remark.instruction)->getParent());
  if (Context.getLLVMRemarkStreamer() || Note.isEnabled()) {
    Note << Remark.message;
    Context.diagnose(Note);
  }
}

// Inline assembly knows its source line even without debug information.
void emitWarning(LLVMContext &Context, const PTXNativeRemark &Remark, const Twine &Message) {
  const Instruction &At = *unwrap<Instruction>(Remark.instruction);
  if (!Remark.location && At.hasMetadata("srcloc"))
    Context.diagnose(DiagnosticInfoInlineAsm(At, Message, DS_Warning));
  else
    Context.diagnose(
        DiagnosticInfoUnsupported(*At.getFunction(), Message, locationOf(Remark), DS_Warning));
}

void handleRemark(void *Opaque, const PTXNativeRemark *Remark) {
  LLVMContext &Context = *static_cast<LLVMContext *>(Opaque);

  switch (Remark->kind) {
  case PTXNativeRemarkRewritten:
    emitRemark<OptimizationRemark>(Context, *Remark);
    break;
  case PTXNativeRemarkMissed:
    emitRemark<OptimizationRemarkMissed>(Context, *Remark);
    break;
  case PTXNativeRemarkWarning:
    emitWarning(Context, *Remark, Twine(PassName) + ": " + Remark->message);
    break;
  case PTXNativeRemarkError:
    Context.emitError(Twine(PassName) + ": " + Remark->message);
    break;
  case PTXNativeRemarkReport:
    errs() << Remark->message;
    break;
  }
}

struct PTXNativePass : PassInfoMixin<PTXNativePass> {
  decltype(&PTXNativeRun) Entry;
  std::string Options;

  explicit PTXNativePass(decltype(Entry) Function, StringRef Words = "")
      : Entry(Function), Options(Words) {}

  PreservedAnalyses run(Module &M, ModuleAnalysisManager & /*unused*/) const {
    const int Changes = Entry(wrap(&M), Options.c_str(), handleRemark, &M.getContext());
    LastOptimised = Entry == PTXNativeRun ? &M : nullptr;
    return Changes > 0 ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }

  static StringRef name() { return PassName; }
  static bool isRequired() { return true; }
};

bool parsePass(StringRef Name, ModulePassManager &Passes,
               ArrayRef<PassBuilder::PipelineElement> /*unused*/) {
  if (!Name.consume_front(PassName) ||
      !(Name.empty() || (Name.consume_front("<") && Name.consume_back(">"))))
    return false;
  Passes.addPass(PTXNativePass(PTXNativeRun, Name));
  return true;
}

void registerCallbacks(PassBuilder &Builder) {
  // The callbacks' further parameters differ between LLVM versions.
  const auto Prepare = [](ModulePassManager &Passes, auto...) {
    Passes.addPass(PTXNativePass(PTXNativePrepare));
  };
  const auto Run = [](ModulePassManager &Passes, auto...) {
    Passes.addPass(PTXNativePass(PTXNativeRun));
  };
  Builder.registerPipelineParsingCallback(parsePass);
  Builder.registerPipelineStartEPCallback(Prepare);
  Builder.registerFullLinkTimeOptimizationEarlyEPCallback(Prepare);
  Builder.registerOptimizerLastEPCallback(Run);
  Builder.registerFullLinkTimeOptimizationLastEPCallback(Run);
}

} // namespace

extern "C" PTX_NATIVE_API PassPluginLibraryInfo llvmGetPassPluginInfo() {
  PassPluginLibraryInfo Info{LLVM_PLUGIN_API_VERSION, "PTXNative", LLVM_VERSION_STRING,
                             registerCallbacks};
#if LLVM_VERSION_MAJOR >= 22
  Info.PreCodeGenCallback = [](Module &M, TargetMachine &, CodeGenFileType, raw_pwrite_stream &) {
    if (std::exchange(LastOptimised, nullptr) != &M)
      PTXNativeRun(wrap(&M), nullptr, handleRemark, &M.getContext());
    return false;
  };
#endif
  return Info;
}
