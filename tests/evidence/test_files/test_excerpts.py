import pytest

from earnest.evidence.test_files import source_of_test

PYTHON = """
def test_total(): assert 0

class Base:
    def test_inherited(self): pass

class TestCart(Base):
    @pytest.mark.parametrize("row", ["a::b"])
    def test_total(self, row):
        assert 1
"""
JAVASCRIPT = """
describe("tax", () => { it("adds", () => one()); });
describe('cart', () => {
  // it("adds", () => old());
  it("adds", () => {
    expect(")").toMatch(/[)]\\)/);
  });
  it("adds", () => again());
  it.each([1, 2])("row %i", (row) => check(row));
  test('it\\'s', () => {});
  test('2 > 1', () => {});
});
"""
GO = 'func TestAddMore(t *testing.T) {}\n\nfunc TestAdd(t *testing.T) {\n\tcheck(`}`, "}")\n}\n'
RUST = "fn adds() {}\nmod tests {\n    #[test]\n    fn adds() {\n        check('}');\n    }\n}\n"


@pytest.mark.parametrize(
    ("test", "text", "excerpt"),
    [
        ("a.py::test_total", PYTHON, "def test_total(): assert 0"),
        (
            "a.py::TestCart::test_total[a::b]",
            PYTHON,
            '@pytest.mark.parametrize("row", ["a::b"])\ndef test_total(self, row):\n    assert 1',
        ),
        ("a.py::TestCart::test_inherited", PYTHON, "def test_inherited(self): pass"),
        ("a.js::cart > adds", JAVASCRIPT, 'it("adds", () => {\n  expect(")").toMatch(/[)]\\)/);\n})'),
        ("a.js::cart > adds #2", JAVASCRIPT, 'it("adds", () => again())'),
        ("a.js::cart > row 2", JAVASCRIPT, 'it.each([1, 2])("row %i", (row) => check(row))'),
        ("a.js::cart > it's", JAVASCRIPT, "test('it\\'s', () => {})"),
        ("a.js::cart > 2 > 1", JAVASCRIPT, "test('2 > 1', () => {})"),
        ("a_test.go::TestAdd/a_row", GO, 'func TestAdd(t *testing.T) {\n\tcheck(`}`, "}")\n}'),
        ("lib.rs::tests::adds", RUST, "#[test]\nfn adds() {\n    check('}');\n}"),
        ("a.py::test_gone", PYTHON, None),
        ("a.py::test_total", "def test_total(:", None),
        ("a.js::cart > gone", JAVASCRIPT, None),
        ("lib.rs::adds (doctest)", RUST, None),
        ("", JAVASCRIPT, None),
    ],
    ids=lambda value: value if value and "\n" not in value else "",
)
def test_a_tests_own_text_is_found(test, text, excerpt):
    assert source_of_test(test, text) == excerpt
