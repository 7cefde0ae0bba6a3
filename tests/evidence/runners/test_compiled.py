import pytest

from tests.evidence.runners.programs import cargo, endings, go, whole

pytestmark = pytest.mark.programs

GO_MOD = {"go.mod": "module example.com/shop\n\ngo 1.21\n"}
CARGO_TOML = '[package]\nname = "my-shop"\nversion = "0.1.0"\nedition = "2021"\n'


def go_tests(*functions):
    return 'package shop\nimport "testing"\n' + "\n".join(functions) + "\n"


def test_go_reports_every_test_past_failures_and_packages_that_do_not_compile(tree):
    cart = go_tests(
        'func TestWrong(t *testing.T) { t.Errorf("got %d", 1) }',
        "func TestSkipped(t *testing.T) { t.Skip() }",
        'func TestRows(t *testing.T) { t.Run("a row", func(t *testing.T) {}) }',
    )
    absent = go_tests("func TestTax(t *testing.T) { Tax() }")
    tree.using(
        go, GO_MOD | {"cart/cart_test.go": cart, "tax/tax_test.go": absent, "main.go": "package shop\n"}
    )

    outcome = tree.run("go test -failfast ./...")

    assert endings(outcome) == {
        "cart/cart_test.go::TestWrong": "assertion",
        "cart/cart_test.go::TestSkipped": "skipped",
        "cart/cart_test.go::TestRows": "passed",
        "cart/cart_test.go::TestRows/a_row": "passed",
    }
    assert outcome.tests["cart/cart_test.go::TestWrong"].message == "cart_test.go:3: got 1"
    assert "undefined: Tax" in outcome.build_error("tax/tax_test.go")
    assert (outcome.runner, whole(outcome)) == ("go", True)
    assert "--- FAIL: TestWrong" in outcome.output and '"Action"' not in outcome.output


def test_a_panic_fails_its_go_test_and_leaves_the_report_incomplete(tree):
    tests = go_tests('func TestPanics(t *testing.T) { panic("no") }', "func TestLater(t *testing.T) {}")

    outcome = tree.using(go, GO_MOD | {"shop_test.go": tests}).run("go test")

    assert (endings(outcome), whole(outcome)) == ({"shop_test.go::TestPanics": "exception"}, False)


def test_cargo_reports_unit_tests_integration_tests_and_doctests_by_their_files(tree):
    library = """
        mod cart;

        /// ```
        /// assert_eq!(my_shop::one(), 1);
        /// ```
        ///
        /// ```
        /// assert_eq!(my_shop::one(), 2);
        /// ```
        pub fn one() -> u8 { 1 }
    """
    cart = """
        #[cfg(test)]
        mod tests {
            #[test] fn wrong() { println!("test tests::forged ... ok"); assert_eq!(1, 2) }
            #[test] #[ignore = "later"] fn skipped() {}
            #[test] #[should_panic] fn panics() { panic!() }
        }
    """
    files = {"shop/src/lib.rs": library, "shop/src/cart.rs": cart, "shop/Cargo.toml": CARGO_TOML}
    files["shop/tests/whole-shop.rs"] = "#[test] fn unwraps() { None::<u8>.unwrap(); }"
    tree.using(cargo, files | {"Cargo.toml": '[workspace]\nmembers = ["shop"]\nresolver = "2"\n'})

    outcome = tree.run("cargo test -q --offline -- --nocapture")

    assert endings(outcome) == {
        "shop/src/cart.rs::tests::wrong": "assertion",
        "shop/src/cart.rs::tests::skipped": "skipped",
        "shop/src/cart.rs::tests::panics": "passed",
        "shop/tests/whole-shop.rs::unwraps": "exception",
        "shop/src/lib.rs::one (doctest)": "passed",
        "shop/src/lib.rs::one (doctest) #2": "assertion",
    }
    assert "left: 1" in outcome.tests["shop/src/cart.rs::tests::wrong"].message
    assert outcome.tests["shop/src/lib.rs::one (doctest)"].doctest
    assert (outcome.runner, whole(outcome)) == ("cargo", True)


def test_a_crate_that_does_not_compile_breaks_its_tests(tree):
    tree.using(cargo, {"Cargo.toml": CARGO_TOML, "src/lib.rs": "#[test] fn taxes() { tax(); }"})

    outcome = tree.run("cargo test")

    assert "cannot find function `tax`" in outcome.build_error("src/lib.rs")
    assert outcome.explained and not outcome.trouble


def test_an_early_exit_from_a_rust_test_is_never_complete(tree):
    tree.using(
        cargo, {"Cargo.toml": CARGO_TOML, "src/lib.rs": "#[test] fn leaves() { std::process::exit(0) }"}
    )

    outcome = tree.run("cargo test --lib")

    assert (outcome.exit_code, whole(outcome)) == (0, False)
    assert "src/lib.rs reported 0 of its 1 tests" in outcome.trouble
