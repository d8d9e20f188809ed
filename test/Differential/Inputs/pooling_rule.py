"""More draws excuse a lucky literal, and nothing else."""

import unittest

from pooling import pass_together


def report(worst, allowed, reason=None):
    reason = reason or ("element [0] is 1, but exact is 2" if worst > allowed else "")
    return (
        f"check of result 0: {'FAILED' if reason else 'passed'}, relative error {worst} "
        f"(allowed {allowed}), worst element {worst} (allowed {allowed})\n  {reason}\n"
    )


class Pooling(unittest.TestCase):
    def test_an_error_that_other_draws_allow_passes(self):
        self.assertTrue(pass_together([report(3e-7, 2e-7), report(1e-7, 6e-7)]))

    def test_one_large_error_is_not_outvoted(self):
        self.assertFalse(pass_together([report(1e-3, 2e-7), *[report(1e-7, 6e-7)] * 15]))

    def test_what_is_no_matter_of_degree_fails(self):
        for text in (report(3e-7, 2e-7, "element [0] is nan"), report(1, 0), "a crash"):
            self.assertFalse(pass_together([text, report(0, 9)]))


unittest.main()
