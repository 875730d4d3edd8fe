// ClangEnzyme: what `clang -fplugin` adds to the passes. It is a library of its own, which links the core, because one
// that refers to clang's classes does not load in `opt` or `lld`.

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/Attr.h"
#include "clang/Basic/DiagnosticSema.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Sema/ParsedAttr.h"
#include "clang/Sema/Sema.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>

using namespace clang;

extern "C" void ferrozyme_add_passes(llvm::PassBuilder &);

namespace {
// The release of Enzyme whose interface we have.
const char versionMacros[] = "#define ENZYME_VERSION_MAJOR 0\n"
                             "#define ENZYME_VERSION_MINOR 0\n"
                             "#define ENZYME_VERSION_PATCH 263\n";

// The `include` folder beside the `lib` that holds this library.
std::string includeFolder() {
  Dl_info library;
  SmallString<256> path;
  if (!dladdr(versionMacros, &library) || llvm::sys::fs::real_path(library.dli_fname, path))
    return "";
  return (llvm::sys::path::parent_path(path) + "/../include").str();
}

struct Setup : PluginASTAction {
  ActionType getActionType() override { return AddBeforeMainAction; }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override { return true; }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    compiler.getCodeGenOpts().PassBuilderCallbacks.push_back(ferrozyme_add_passes);
    if (compiler.hasPreprocessor()) {
      Preprocessor &preprocessor = compiler.getPreprocessor();
      preprocessor.setPredefines(preprocessor.getPredefines() + versionMacros);
      if (auto folder = compiler.getFileManager().getOptionalDirectoryRef(includeFolder()))
        preprocessor.getHeaderSearchInfo().AddSystemSearchPath(DirectoryLookup(*folder, SrcMgr::C_System, false));
    }
    return std::make_unique<ASTConsumer>();
  }
};

// An attribute, which reaches the passes as the `annotate` attribute that users can also write without this library.
struct Attribute {
  const char *name, *scopedName, *annotation;
  bool suitsVariables = false, takesName = false;
};

constexpr Attribute attributes[] = {
    {"enzyme_inactive", "enzyme::inactive", "enzyme_inactive", /*suitsVariables=*/true},
    {"enzyme_inactive_noblock", "enzyme::inactive_noblock", "enzyme_inactivenoblockfn"},
    {"enzyme_function_like", "enzyme::function_like", "enzyme_function_like=", false, /*takesName=*/true},
    {"enzyme_nofree", "enzyme::nofree", "enzyme_nofree"},
    // Hints that we have no use for.
    {"enzyme_shouldrecompute", "enzyme::shouldrecompute", nullptr, true},
    {"enzyme_sparse_accumulate", "enzyme::sparse_accumulate", nullptr},
};

template <size_t index> struct AttributeInfo : ParsedAttrInfo {
  static constexpr Attribute attribute = attributes[index];
  // clang skips the arguments of `[[enzyme::name(...)]]` unless it knows `name` without the scope.
  static constexpr const char *bareName = attribute.takesName ? attribute.name + sizeof "enzyme" : attribute.name;
  static constexpr Spelling spellings[] = {{ParsedAttr::AS_GNU, attribute.name},
                                           {ParsedAttr::AS_C23, attribute.name},
                                           {ParsedAttr::AS_C23, attribute.scopedName},
                                           {ParsedAttr::AS_C23, bareName},
                                           {ParsedAttr::AS_CXX11, attribute.name},
                                           {ParsedAttr::AS_CXX11, attribute.scopedName},
                                           {ParsedAttr::AS_CXX11, bareName}};

  AttributeInfo() {
    Spellings = spellings;
    NumArgs = attribute.takesName;
  }

  static AttrHandling refuse(Sema &sema, const ParsedAttr &parsed, const char *reason) {
    unsigned id = sema.getDiagnostics().getCustomDiagID(DiagnosticsEngine::Error, "%0 %1");
    sema.Diag(parsed.getLoc(), id) << attribute.name << reason;
    return AttributeNotApplied;
  }

  AttrHandling handleDeclAttribute(Sema &sema, Decl *declaration, const ParsedAttr &parsed) const override {
    if (!attribute.annotation)
      return AttributeApplied;
    auto *variable = dyn_cast<VarDecl>(declaration);
    if (!isa<FunctionDecl>(declaration) && !(attribute.suitsVariables && variable && variable->hasGlobalStorage()))
      return refuse(sema, parsed, attribute.suitsVariables ? "is for functions and globals" : "is for functions");
    std::string annotation = attribute.annotation;
    if (attribute.takesName) {
      bool hasExpression = parsed.getNumArgs() == 1 && parsed.isArgExpr(0);
      auto *name = hasExpression ? dyn_cast<StringLiteral>(parsed.getArgAsExpr(0)->IgnoreParenCasts()) : nullptr;
      if (!name || name->getCharByteWidth() != 1)
        return refuse(sema, parsed, "takes the name of a math function, in quotes");
      annotation += name->getString();
    }
    declaration->addAttr(AnnotateAttr::Create(sema.Context, annotation, nullptr, 0, parsed.getRange()));
    return AttributeApplied;
  }
};

template <size_t... indices> bool registerAttributes(std::index_sequence<indices...>) {
  (new ParsedAttrInfoRegistry::Add<AttributeInfo<indices>>(attributes[indices].name, ""), ...);
  return true;
}

const bool attributesAreRegistered = registerAttributes(std::make_index_sequence<std::size(attributes)>());
const FrontendPluginRegistry::Add<Setup> setup("enzyme", "Automatic differentiation");
} // namespace
