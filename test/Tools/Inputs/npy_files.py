"""Reading and writing .npy files."""

import unittest

from support import ToolTest, npy


def doubling(element, shape="2x3x"):
    t = f"tensor<{shape}{element}>"
    op = "addi" if element.startswith("i") else "addf"
    return f"func.func @main(%x: {t}) -> {t} {{ %y = arith.{op} %x, %x : {t} return %y : {t} }}"


def identity(t):
    return f"func.func @main(%x: tensor<{t}>) -> tensor<{t}> {{ return %x : tensor<{t}> }}"


def with_header(header, data=b""):
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + data


VALUES = [1, 2, 3, 4, 5, -6]


class Reading(ToolTest):
    def feed(self, source, contents):
        return self.evaluate(source, "--input", self.write("x y.npy", contents))

    def test_every_form_gives_the_same(self):
        forms = [npy.encode((2, 3), VALUES, t) for t in ("<f2", ">f2", ">f4", ">f8", "<i4", ">i8")]
        forms += [npy.encode((2, 3), VALUES, version=version) for version in (1, 2, 3)]
        forms += [npy.encode((2, 3), [1, 4, 2, 5, 3, -6], ">f4", fortran_order=True)]
        header = '{"shape":(2L,3L),"fortran_order":False,"descr":"|i1"}'
        forms += [with_header(header, bytes([1, 2, 3, 4, 5, 250]))]
        for form in forms:
            with self.subTest(form[:70]):
                result = self.feed(doubling("bf16"), form)
                self.assertEqual(result, ("<f4", (2, 3), [2 * value for value in VALUES]))

    def test_fortran_order_in_three_dimensions(self):
        stored = [i * 12 + j * 4 + k for k in range(4) for j in range(3) for i in range(2)]
        contents = npy.encode((2, 3, 4), stored, fortran_order=True)
        self.assertEqual(self.feed(identity("2x3x4xf32"), contents)[2], list(range(24)))

    def test_rounds_once_to_the_argument(self):
        contents = npy.encode((3,), [1 + 2**-8, 1 + 2**-8 + 2**-40, 1e39])
        self.assertEqual(self.feed(identity("3xbf16"), contents)[2], [1, 1 + 2**-7, float("inf")])

    def test_types_that_numpy_has_are_kept(self):
        for element, descr, values in [
            ("f16", "<f2", [2**-24, -65504]),
            ("f64", "<f8", [0.1, 1e300]),
            ("i64", "<i8", [2**62 + 1, -1]),
            ("i1", "<b1", [True, False]),
        ]:
            result = self.feed(identity(f"2x{element}"), npy.encode((2,), values, descr))
            self.assertEqual(result, (descr, (2,), values))

    def test_unsigned_integers_keep_their_value(self):
        contents = npy.encode((2,), [200, 1], "|u1")
        self.assertEqual(self.feed(identity("2xi32"), contents)[2], [200, 1])

    def test_a_type_with_a_sign_takes_only_its_own_range(self):
        for element, value, descr in [("si8", 200, "<i8"), ("si8", 200, "|u1"), ("ui8", -1, "|i1")]:
            source = self.write("f.mlir", identity(f"1x{element}"))
            path = self.write("x.npy", npy.encode((1,), [value], descr))
            self.assertIn("does not fit", self.fuse_run(source, "--input", path, status=1))
        self.assertEqual(self.feed(identity("1xui8"), npy.encode((1,), [200], "<i8"))[2], [200])

    def test_scalars_and_empty_tensors(self):
        self.assertEqual(self.feed(doubling("f32", ""), npy.encode((), [2])), ("<f4", (), [4]))
        empty = self.feed(doubling("f32", "?x3x"), npy.encode((0, 3), []))
        self.assertEqual(empty, ("<f4", (0, 3), []))

    def test_refusals(self):
        good = npy.encode((2, 3), VALUES, "<i4")
        for contents, message in [
            (b"", "not a .npy file"),
            (b"PK\x03\x04", ".npz archive"),
            (good[:20], "ends inside its header"),
            (good[:-1], "promises 24 bytes (shape 2x3, type '<i4'), but 23 follow it"),
            (good + b"\0" * 4, "but 28 follow it"),
            (npy.encode((2**20, 2**20), VALUES), "but 48 follow it"),
            (npy.encode((2**62, 4), []), "too big"),
            (npy.encode((-2, -3), VALUES), "negative size -2"),
            (good.replace(b"\x01\x00", b"\x04\x00", 1), "version 4"),
            (good.replace(b"<i4", b"<c8"), "type '<c8'"),
            (good.replace(b"'shape'", b"'shope'"), "does not describe a plain array"),
            (npy.encode((3, 2), VALUES, "<i4"), "its shape is 3x2, but the argument is 2x3xi8"),
            (npy.encode((2, 3), VALUES), "holds floats, but the argument takes integers"),
            (npy.encode((2, 3), [0, 0, 0, 0, 300, 0], "<i4"), "[1, 1] does not fit in 8 bits"),
        ]:
            with self.subTest(message):
                source, path = self.write("f.mlir", doubling("i8")), self.write("x.npy", contents)
                self.assertIn(message, self.fuse_run(source, "--input", path, status=1))


class Writing(ToolTest):
    PAIR = """func.func @main(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
      %y = arith.negf %x : tensor<2xf32>
      return %y, %x : tensor<2xf32>, tensor<2xf32>
    }"""

    def test_failure_leaves_every_file_as_it_was(self):
        source, old = self.write("f.mlir", self.PAIR), self.write("old.npy", "old")
        for flags in [
            ["--input=3"],
            [f"--output={self.directory}/missing/y.npy"],
            [f"--output={self.directory}"],
            [f"--output={old}"],
            [f"--output={self.directory}/./old.npy"],
            ["--output=/dev/full"],
            ["--check", "--test-candidate=2=7", "--test-candidate=2=7"],
        ]:
            with self.subTest(flags):
                self.fuse_run(source, f"--output={old}", *flags, status=1)
                self.assertEqual(old.read_text(), "old")
                self.assertEqual(sorted(self.directory.iterdir()), [source, old])

    def test_only_the_null_device_takes_two_results(self):
        source = self.write("f.mlir", self.PAIR)
        self.fuse_run(source, "--output=/dev/null", "--output=/dev/null")
        text = self.fuse_run(source, "--output=-", "--output=/dev/stdout", status=1)
        self.assertIn("two results would be written", text)

    def test_writes_through_a_link_and_keeps_permissions(self):
        target, link = self.write("target.npy", "old"), self.directory / "link.npy"
        target.chmod(0o600)
        link.symlink_to(target)
        self.fuse_run(self.write("f.mlir", self.PAIR), "--input==3", f"--output={link}")
        self.assertTrue(link.is_symlink())
        self.assertEqual(target.stat().st_mode & 0o777, 0o600)
        self.assertEqual(npy.decode(target.read_bytes())[2], [-3, -3])


unittest.main()
