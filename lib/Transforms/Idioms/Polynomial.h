//===- Polynomial.h - Scalar code as algebra --------------------*- C++ -*-===//
//
// Frontends order, group and cast the arithmetic of an idiom in many ways. Read
// as a polynomial in a few chosen values, all of them are the same:
//
//   (0.5 * x) * (1 + t)    x * ((t + 1) / 2)    fma(h, t, h) with h = x / 2
//
// are each `0.5 x + 0.5 x t`.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_LIB_TRANSFORMS_IDIOMS_POLYNOMIAL_H
#define FUSE_LIB_TRANSFORMS_IDIOMS_POLYNOMIAL_H

#include "mlir/IR/Value.h"

#include <array>
#include <optional>

namespace mlir::fuse {

/// A sum of terms in up to three variables, whose powers may be negative.
class Polynomial {
public:
  using Powers = std::array<int, 3>;

  struct Term {
    double coefficient;
    Powers powers;
  };

  /// A value that the polynomial is written in. It may be null.
  struct Variable {
    /// An operand of the idiom. A rounded copy of it is another number.
    static Variable input(Value value) { return {value, false}; }
    /// A value inside the idiom, where roundings do not count.
    static Variable intermediate(Value value) { return {value, true}; }

    Value value;
    bool mayBeRounded;
  };

  Polynomial() = default;
  Polynomial(std::initializer_list<Term> terms) : terms(terms) {}

  /// Reads the ops that compute `value` from `variables` and constants. Fails
  /// if there are others, and where terms or powers would cancel: `x * x / x`
  /// is not `x` when that is zero.
  static std::optional<Polynomial> read(Value value,
                                        ArrayRef<Variable> variables);

  ArrayRef<Term> getTerms() const { return terms; }
  /// Zero if there is no such term.
  double getCoefficient(Powers powers) const;
  /// Whether reading it went through a cast that rounds.
  bool hasRoundingCast() const { return rounds; }

  bool operator==(const Polynomial &other) const;

  std::optional<Polynomial> plus(const Polynomial &other) const;
  std::optional<Polynomial> times(const Polynomial &other) const;
  std::optional<Polynomial> power(int exponent) const;

private:
  class Reader;

  SmallVector<Term, 2> terms;
  bool rounds = false;
};

} // namespace mlir::fuse

#endif // FUSE_LIB_TRANSFORMS_IDIOMS_POLYNOMIAL_H
