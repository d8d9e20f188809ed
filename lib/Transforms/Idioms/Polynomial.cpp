//===- Polynomial.cpp - Scalar code as algebra ----------------------------===//

#include "Transforms/Idioms/Polynomial.h"

#include "Transforms/Idioms/Scalars.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;
using namespace mlir::fuse;

constexpr int kMaxPower = 3;
constexpr int kMaxValuesRead = 96;

double Polynomial::getCoefficient(Powers powers) const {
  for (const Term &term : terms)
    if (term.powers == powers)
      return term.coefficient;
  return 0;
}

bool Polynomial::operator==(const Polynomial &other) const {
  return terms.size() == other.terms.size() &&
         llvm::all_of(terms, [&](const Term &term) {
           return other.getCoefficient(term.powers) == term.coefficient;
         });
}

std::optional<Polynomial> Polynomial::plus(const Polynomial &other) const {
  Polynomial sum = *this;
  for (const Term &term : other.terms) {
    if (getCoefficient(term.powers) != 0)
      return std::nullopt;
    sum.terms.push_back(term);
  }
  return sum;
}

std::optional<Polynomial> Polynomial::times(const Polynomial &other) const {
  // Zero times infinity is not zero.
  if (terms.empty() || other.terms.empty())
    return std::nullopt;
  Polynomial product;
  for (const Term &a : terms) {
    for (const Term &b : other.terms) {
      Term term{a.coefficient * b.coefficient, {}};
      for (auto [power, i, j] : llvm::zip(term.powers, a.powers, b.powers)) {
        power = i + j;
        if (i * j < 0 || std::abs(power) > kMaxPower)
          return std::nullopt;
      }
      if (!std::isnormal(term.coefficient) ||
          product.getCoefficient(term.powers) != 0)
        return std::nullopt;
      product.terms.push_back(term);
    }
  }
  return product;
}

std::optional<Polynomial> Polynomial::power(int exponent) const {
  if (terms.size() != 1 || exponent == 0)
    return std::nullopt;
  Term term = terms.front();
  term.coefficient = std::pow(term.coefficient, exponent);
  for (int &power : term.powers)
    power *= exponent;
  return Polynomial{term}.times({{1, {}}});
}

class Polynomial::Reader {
public:
  explicit Reader(ArrayRef<Variable> variables) : variables(variables) {}

  std::optional<Polynomial> read(Value value) {
    if (++numRead > kMaxValuesRead)
      return std::nullopt;
    value = skipExactCasts(value);
    if (const Variable *variable = find(value)) {
      Term term{1, {}};
      term.powers[variable - variables.begin()] = 1;
      return Polynomial{term};
    }
    if (std::optional<double> number = getConstant(value)) {
      if (!std::isfinite(*number))
        return std::nullopt;
      return *number == 0 ? Polynomial() : Polynomial{{*number, {}}};
    }
    Operation *op = value.getDefiningOp();
    if (!op || !isIdiomType(value.getType()))
      return std::nullopt;
    return read(op);
  }

  bool rounds = false;

private:
  const Variable *find(Value value) const {
    const Variable *found =
        llvm::find_if(variables, [&](const Variable &variable) {
          return variable.value && skipExactCasts(variable.value) == value;
        });
    return found == variables.end() ? nullptr : found;
  }

  std::optional<Polynomial> read(Operation *op) {
    if (auto trunc = dyn_cast<arith::TruncFOp>(op)) {
      const Variable *variable = find(skipExactCasts(trunc.getIn()));
      if (trunc.getRoundingmode() || (variable && !variable->mayBeRounded))
        return std::nullopt;
      rounds = true;
      return read(trunc.getIn());
    }
    if (isa<math::PowFOp, math::FPowIOp>(op)) {
      std::optional<double> exponent = getConstant(op->getOperand(1));
      if (!exponent || std::abs(*exponent) > kMaxPower ||
          *exponent != std::trunc(*exponent))
        return std::nullopt;
      std::optional<Polynomial> base = read(op->getOperand(0));
      return base ? base->power(int(*exponent)) : std::nullopt;
    }
    if (!isa<arith::NegFOp, arith::AddFOp, arith::SubFOp, arith::MulFOp,
             arith::DivFOp, math::FmaOp>(op))
      return std::nullopt;

    SmallVector<Polynomial, 3> x;
    for (Value operand : op->getOperands()) {
      std::optional<Polynomial> polynomial = read(operand);
      if (!polynomial)
        return std::nullopt;
      x.push_back(std::move(*polynomial));
    }
    if (isa<arith::NegFOp, arith::SubFOp>(op))
      for (Term &term : x.back().terms)
        term.coefficient = -term.coefficient;
    if (isa<arith::NegFOp>(op))
      return x[0];
    if (isa<arith::AddFOp, arith::SubFOp>(op))
      return x[0].plus(x[1]);
    if (isa<arith::DivFOp>(op)) {
      std::optional<Polynomial> reciprocal = x[1].power(-1);
      return reciprocal ? x[0].times(*reciprocal) : std::nullopt;
    }
    std::optional<Polynomial> product = x[0].times(x[1]);
    return product && isa<math::FmaOp>(op) ? product->plus(x[2]) : product;
  }

  ArrayRef<Variable> variables;
  int numRead = 0;
};

std::optional<Polynomial> Polynomial::read(Value value,
                                           ArrayRef<Variable> variables) {
  assert(variables.size() <= Powers().size() && "too many variables");
  Reader reader(variables);
  std::optional<Polynomial> polynomial = reader.read(value);
  if (polynomial)
    polynomial->rounds = reader.rounds;
  return polynomial;
}
