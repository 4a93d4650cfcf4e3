#include "compiler/Pipeline.h"
#include "passes/Passes.h"

#include <mlir/Tools/mlir-opt/MlirOptMain.h>
#include <mlir/Transforms/Passes.h>

int main(int argc, char **argv) {
  qc::registerQCompilePasses();
  mlir::registerCSEPass();
  mlir::DialectRegistry registry;
  qc::registerDialects(registry);
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs qcompile's passes one by one\n", registry));
}
