import pytest

from earnest.core.attachments import links_in

UPLOAD = "https://github.com/user-attachments/assets/0a1b2c3d-0000-4000-8000-000000000000"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (f'![The total]({UPLOAD} "title")', [(UPLOAD, "The total")]),
        (f'<img width="300" alt="x" src="{UPLOAD}" />\n\nAgain: {UPLOAD}.', [(UPLOAD, UPLOAD[-36:])]),
        (
            "[log](/uploads/0123456789abcdef/run%20(1).log)",
            [("/uploads/0123456789abcdef/run%20(1).log", "run (1).log")],
        ),
        ("![](<my shot.png>)", [("my shot.png", "my shot.png")]),
        ("![a][1]\n\n[1]: https://i.example/a.png", [("https://i.example/a.png", "a.png")]),
        (
            "![](https://i.example/a.png?key=s3cret&amp;b)",
            [("https://i.example/a.png?key=s3cret&b", "a.png")],
        ),
        ("[docs](https://a.example/assets/x.png) and https://a.example/pull/1/files/ too", []),
        (f"`![a](a.png)`\n\n```\n{UPLOAD}\n```\n\n    ![b](b.png)", []),
    ],
)
def test_images_and_uploads_are_found_once_and_other_links_and_code_are_not(text, found):
    assert [(link.target, link.name) for link in links_in([text])] == found
