"""Coverage of changed Go and Rust lines."""

from tests.evidence.runners.programs import cargo, go

SHOP_GO = """
    package shop

    func Total(price, discount int) int {
        if discount > price { // ran
            return 0 // missed
        }
        return price - discount // ran
    }
"""
GO = {"go.mod": "module example.com/store\n\ngo 1.21\n", "shop/shop.go": SHOP_GO}
CALLS = """
    package app
    import ("testing"; "example.com/store/shop")
    func TestIt(t *testing.T) { shop.Total(10, 3) }
"""


def test_go_counts_the_tests_of_other_packages(tree):
    idle = {"idle/idle.go": "package idle\n\nfunc One() int {\n\treturn 1 // missed\n}\n"}
    assert tree.using(go, GO | idle | {"app/app_test.go": CALLS}).measure("go test ./...").is_as_marked()


def test_a_go_project_keeps_its_own_profile(tree):
    own = 'package shop\nimport "testing"\nfunc TestIt(t *testing.T) { Total(10, 3) }\n'
    command = "go test -coverprofile own.out ./... && grep shop.go own.out"
    assert tree.using(go, GO | {"shop/shop_test.go": own}).measure(command).is_as_marked()
    tree.write({"app/app_test.go": CALLS}).measure(command)
    assert "-coverpkg" in tree.claims_no_miss("shop/shop.go")


def test_a_go_program_that_a_test_builds_counts(tree):
    main = 'package main\nimport "example.com/store/shop"\nfunc main() { shop.Total(10, 3) }\n'
    test = """
        package main
        import ("os/exec"; "testing")
        func TestIt(t *testing.T) {
            if out, err := exec.Command("go", "run", ".").CombinedOutput(); err != nil || len(out) > 0 {
                t.Fatal(err, string(out))
            }
        }
    """
    assert (
        tree.using(go, GO | {"main.go": main, "main_test.go": test}).measure("go test ./...").is_as_marked()
    )


CRATE = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": """
        pub fn total(price: i32, discount: i32) -> i32 {
            if discount > price { // ran
                return 0; // missed
            }
            loop { // ran
                return price - discount; // ran
            }
        }
        /// ```
        /// assert_eq!(shop::same(1), 1);
        /// ```
        pub fn same<T>(value: T) -> T {
            value // ran
        }
        pub fn unused<T>(value: T) -> T {
            value // missed
        }
        #[test]
        fn discounts() { total(10, 3); }
    """,
    "src/main.rs": """
        fn main() {
            if std::env::args().count() > 1 { // ran
                println!("more"); // missed
            }
        }
    """,
    "tests/cli.rs": """
        #[test]
        fn starts() { std::process::Command::new(env!("CARGO_BIN_EXE_shop")).output().unwrap(); }
    """,
}


def test_rust_counts_unit_tests_doctests_and_programs_that_tests_start(tree):
    assert tree.using(cargo, CRATE).measure("cargo test").is_as_marked()
    assert not list(tree.path.rglob("*.profraw"))
