// What LLVM's C API does not offer. The differences between LLVM versions are all here.

#include "llvm-c/Core.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/SimplifyQuery.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/CodeGen/UnreachableBlockElim.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Signals.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopRotationUtils.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
#if LLVM_VERSION_MAJOR >= 22
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

#include <dlfcn.h>

using namespace llvm;

// As `Stage` in hooks/mod.rs.
enum class Stage { Preserve, Differentiate, Restore, Automatic, BeforeLink, AfterLink };

// As `Pace` in ir/mod.rs.
enum class Pace { Usual, Parallel, Scalar };

extern "C" bool ferrozyme_run(Module *, Stage);
extern "C" void ferrozyme_declare_options();

namespace {
struct FerrozymePass : PassInfoMixin<FerrozymePass> {
  Stage stage;
  explicit FerrozymePass(Stage stage) : stage(stage) {}
  static bool isRequired() { return true; }
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    return ferrozyme_run(&module, stage) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

// `loop-rotate` mends the dominator tree after each loop, which takes quadratic time in a long row of them.
struct RotateManyLoops : PassInfoMixin<RotateManyLoops> {
  PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
    constexpr unsigned many = 200, largestHeader = 16;
    LoopInfo &info = analyses.getResult<LoopAnalysis>(function);
    auto loops = info.getLoopsInPreorder();
    if (loops.size() < many)
      return PreservedAnalyses::all();
    for (Loop *loop : reverse(loops))
      LoopRotation(loop, &info, &analyses.getResult<TargetIRAnalysis>(function),
                   &analyses.getResult<AssumptionAnalysis>(function), nullptr, nullptr, nullptr, function.getDataLayout(),
                   true, largestHeader, false);
    return PreservedAnalyses::none();
  }
};

void registerPasses(PassBuilder &builder) {
  builder.registerPipelineParsingCallback([](StringRef name, ModulePassManager &passes, auto) {
    auto stage = StringSwitch<std::optional<Stage>>(name)
                     .Case("preserve-nvvm", Stage::Preserve)
                     .Case("enzyme", Stage::Differentiate)
                     .Case("preserve-nvvm-end", Stage::Restore)
                     .Default(std::nullopt);
    if (stage)
      passes.addPass(FerrozymePass(*stage));
    return stage.has_value();
  });
  // Before LLVM 20 the callback is not told the phase, so the pack is empty.
  builder.registerPipelineEarlySimplificationEPCallback([](ModulePassManager &passes, auto, auto... phase) {
    bool linksLater =
        ((phase == ThinOrFullLTOPhase::FullLTOPreLink || phase == ThinOrFullLTOPhase::ThinLTOPreLink) || ...);
    passes.addPass(FerrozymePass(linksLater ? Stage::BeforeLink : Stage::Automatic));
  });
  builder.registerFullLinkTimeOptimizationEarlyEPCallback(
      [](ModulePassManager &passes, auto) { passes.addPass(FerrozymePass(Stage::Automatic)); });
  builder.registerFullLinkTimeOptimizationLastEPCallback(
      [](ModulePassManager &passes, auto) { passes.addPass(FerrozymePass(Stage::AfterLink)); });
}

// The plugin brings its own LLVM along, which would misread every object of another. The host's comes first in the search.
void requireSameLLVM() {
  unsigned major = LLVM_VERSION_MAJOR, minor, patch;
  if (void *getVersion = dlsym(dlopen(nullptr, RTLD_LAZY), "LLVMGetVersion"))
    reinterpret_cast<void (*)(unsigned *, unsigned *, unsigned *)>(getVersion)(&major, &minor, &patch);
  if (major == LLVM_VERSION_MAJOR)
    return;
  fprintf(stderr,
          "error: ferrozyme: this plugin was built for LLVM %d, but is loaded into LLVM %u. Use the tools of LLVM %d, or "
          "build it again with LLVM_CONFIG=llvm-config-%u\n",
          LLVM_VERSION_MAJOR, major, LLVM_VERSION_MAJOR, major);
  _Exit(1);
}

// LLVM rejects an option that is not registered by the time the library has been opened.
const bool optionsAreDeclared = (requireSameLLVM(), ferrozyme_declare_options(), true);
} // namespace

extern "C" {
uint32_t ferrozyme_plugin_api_version() { return LLVM_PLUGIN_API_VERSION; }

void ferrozyme_register_passes(PassBuilder *builder) { registerPasses(*builder); }

void ferrozyme_declare_option(const char *name, const char *help) {
  if (!cl::getRegisteredOptions().count(name))
    new cl::opt<std::string>(StringRef(name), cl::desc(help), cl::ValueOptional, cl::Hidden);
}

const char *ferrozyme_option_value(const char *name) {
  auto *option = static_cast<cl::opt<std::string> *>(cl::getRegisteredOptions().lookup(name));
  return option && option->getNumOccurrences() ? option->getValue().c_str() : nullptr;
}

void ferrozyme_report(Module *module, Instruction *at, const char *message, bool isError) {
  // `opt` exits inside the diagnostic, and would leave its empty output file behind.
  if (isError)
    sys::RunInterruptHandlers();
  if (!at)
    return module->getContext().diagnose(DiagnosticInfoInlineAsm(0, message, isError ? DS_Error : DS_Warning));
  module->getContext().diagnose(
      DiagnosticInfoUnsupported(*at->getFunction(), message, at->getDebugLoc(), isError ? DS_Error : DS_Warning));
}

bool ferrozyme_wants_remarks(LLVMContext *context) {
  return context->getLLVMRemarkStreamer() || context->getDiagHandlerPtr()->isPassedOptRemarkEnabled("enzyme");
}

void ferrozyme_remark(Function *function, Value *at, const char *message) {
  auto *instruction = dyn_cast<Instruction>(at);
  OptimizationRemark remark("enzyme", "Tape", instruction ? instruction->getDebugLoc() : DebugLoc(), &function->front());
  function->getContext().diagnose(remark << message);
}

Function *ferrozyme_clone_function(Function *function) {
  ValueToValueMapTy map;
  Function *copy = CloneFunction(function, map);
  copy->setComdat(nullptr);
  copy->setLinkage(GlobalValue::InternalLinkage);
  return copy;
}

bool ferrozyme_inline_call(CallBase *call) {
  InlineFunctionInfo info;
  return InlineFunction(*call, info).isSuccess();
}

bool ferrozyme_run_function_passes(Function *function, const char *pipeline) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager calls;
  ModuleAnalysisManager modules;
  PassBuilder builder;
  builder.registerModuleAnalyses(modules);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, calls, modules);
  builder.registerPipelineParsingCallback([](StringRef name, FunctionPassManager &passes, auto) {
    // The first has a name only since LLVM 21.
    return (name == "unreachableblockelim" && (passes.addPass(UnreachableBlockElimPass()), true)) ||
           (name == "rotate-many" && (passes.addPass(RotateManyLoops()), true));
  });
  FunctionPassManager passes;
  if (errorToBool(builder.parsePassPipeline(passes, pipeline)))
    return false;
  passes.run(*function, functions);
  return true;
}

void ferrozyme_redirect_phis(BasicBlock *block, BasicBlock *from, BasicBlock *to) { block->replacePhiUsesWith(from, to); }

void ferrozyme_keep(GlobalValue *global) { appendToCompilerUsed(*global->getParent(), {global}); }

void ferrozyme_forbid_padding(GlobalVariable *variable) {
  GlobalValue::SanitizerMetadata exemptions;
  exemptions.NoAddress = exemptions.NoHWAddress = true;
  variable->setSanitizerMetadata(exemptions);
}

// Erases a variable, whatever lists or uses it.
void ferrozyme_discard(GlobalVariable *variable) {
  removeFromUsedLists(*variable->getParent(), [&](Constant *used) { return used == variable; });
  variable->replaceAllUsesWith(Constant::getNullValue(variable->getType()));
  variable->eraseFromParent();
}

// Gives a call a twin that runs instead of it when `value` is `constant`, and returns the twin.
CallBase *ferrozyme_split_call(CallBase *call, Value *value, Value *constant) {
  Value *callee = call->getCalledOperand();
  call->setCalledOperand(value);
  CallBase &twin = versionCallSite(*call, constant, nullptr);
  call->setCalledOperand(callee);
  twin.setCalledOperand(callee);
  return &twin;
}

// Makes a call that comes before `model` in its block unwind to where that does.
void ferrozyme_unwind_like(CallInst *call, InvokeInst *model) {
  BasicBlock *block = call->getParent(), *handler = model->getUnwindDest();
  changeToInvokeAndSplitBasicBlock(call, handler);
  for (PHINode &phi : handler->phis())
    phi.addIncoming(phi.getIncomingValueForBlock(model->getParent()), block);
}

CallBase *ferrozyme_drop_unwinding(CallBase *call) {
  auto *invoke = dyn_cast<InvokeInst>(call);
  return invoke ? changeToCall(invoke) : call;
}

// Unrolled and interleaved, a loop of a few dozen iterations would spend them all in its remainder. The loop is the
// last thing in its function so far.
void ferrozyme_mark_loop(BasicBlock *header, BasicBlock *latch, Pace pace) {
  LLVMContext &context = latch->getContext();
  SmallVector<Metadata *> hints = {nullptr, MDNode::get(context, MDString::get(context, "llvm.loop.unroll.runtime.disable"))};
  auto hint = [&](StringRef name, Metadata *value) {
    hints.push_back(MDNode::get(context, {MDString::get(context, name), value}));
  };
  Metadata *one = ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context), 1));
  StringRef features = latch->getParent()->getFnAttribute("target-features").getValueAsString();
  if (pace == Pace::Scalar || features.contains("+avx2"))
    hint("llvm.loop.interleave.count", one);
  if (pace == Pace::Scalar)
    hint("llvm.loop.vectorize.width", one);
  if (pace == Pace::Parallel) {
    MDNode *group = MDNode::getDistinct(context, {});
    for (BasicBlock &block : make_range(header->getIterator(), header->getParent()->end()))
      for (Instruction &instruction : block)
        if (instruction.mayReadOrWriteMemory())
          instruction.setMetadata(LLVMContext::MD_access_group, group);
    hint("llvm.loop.parallel_accesses", group);
  }
  MDNode *loop = MDNode::getDistinct(context, hints);
  loop->replaceOperandWith(0, loop);
  latch->getTerminator()->setMetadata(LLVMContext::MD_loop, loop);
}

// For an atomic operation under a lock. The load of an exchange's retry loop is under that too, so it succeeds.
void ferrozyme_make_plain(Instruction *atomic) {
  if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(atomic)) {
    IRBuilder<> out(exchange);
    out.CreateStore(exchange->getNewValOperand(), exchange->getPointerOperand());
    Value *old = out.CreateInsertValue(PoisonValue::get(exchange->getType()), exchange->getCompareOperand(), 0);
    exchange->replaceAllUsesWith(out.CreateInsertValue(old, out.getTrue(), 1));
    exchange->eraseFromParent();
  } else if (auto *update = dyn_cast<AtomicRMWInst>(atomic)) {
    lowerAtomicRMWInst(update);
  } else {
    LLVMSetOrdering(wrap(atomic), LLVMAtomicOrderingNotAtomic);
  }
}

bool ferrozyme_is_broken(Function *function) { return verifyFunction(*function, &errs()); }

// Gives `function` debug information of its own, with the name and place of `model`.
void ferrozyme_copy_subprogram(Function *function, Function *model) {
  if (DISubprogram *old = model->getSubprogram())
    function->setSubprogram(DISubprogram::getDistinct(
        old->getContext(), old->getFile(), function->getName(), "", old->getFile(), old->getLine(), old->getType(),
        old->getLine(), nullptr, 0, 0, DINode::FlagArtificial,
        DISubprogram::SPFlagDefinition | DISubprogram::SPFlagLocalToUnit, old->getUnit()));
}
}
