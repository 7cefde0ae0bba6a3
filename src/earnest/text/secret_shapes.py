"""What well-known secrets look like. The scanner and redaction both read this table."""

from typing import NamedTuple


class SecretShape(NamedTuple):
    """One kind of secret, as regular expressions. A group named `secret` limits what is masked."""

    name: str
    certain: str | None
    """Almost never anything else, so a match in a commit stops delivery. None: only masked."""
    likely: str | None = None
    """What is masked, where that is more than `certain`. It must match all that `certain` does."""


KEY_HEADER = r"-----BEGIN [A-Z0-9 ]{,20}PRIVATE KEY(?: BLOCK)?-----"

# Each starts with a literal, which `re` finds far faster than one of several alternatives.
SHAPES = (
    SecretShape("An AWS access key", r"A[KS]IA(?<!\wA[KS]IA)[A-Z2-7]{16}\b", r"A[KS]IA[A-Z2-7]{16}\b"),
    SecretShape("A GitHub token", r"gh[pousr]_[A-Za-z0-9]{36,}", r"gh[pousr]_[A-Za-z0-9]{30,}"),
    SecretShape("A GitHub access token", r"github_pat_\w{60,}", r"github_pat_\w{30,}"),
    SecretShape(
        "A GitLab token",
        r"gl(?:pat|ptt|dt|rt|oas)-[\w-]{20,}",
        r"gl(?:pat|ptt|dt|rt|oas)-[\w-]{20,}(?:\.\w{2}\.\w{9})?",
    ),
    SecretShape("An Anthropic key", r"sk-ant-[a-z]+\d\d-[\w-]{40,}", r"sk-ant-[a-z]+\d\d-[\w-]{20,}"),
    SecretShape("An OpenAI key", r"sk-[\w-]{20,200}T3BlbkFJ[\w-]{20,}"),
    SecretShape(
        "An OpenAI project key", None, r"sk-(?:proj|svcacct|admin)(?=[a-z0-9_-]{,40}[A-Z])-[\w-]{20,}"
    ),
    SecretShape("An OpenRouter key", r"sk-or-v1-[0-9a-f]{64}", r"sk-or-v1-[\w-]{20,}"),
    SecretShape("An API key", None, r"sk-(?:(?<!\wsk-)|(?<=\\[nrt]sk-))[A-Za-z0-9]{32,}"),
    SecretShape("A Google API key", r"AIza(?<![\w+/]AIza)[\w-]{35}(?![\w+/-])", r"AIza[\w-]{35}"),
    SecretShape("A Google OAuth secret", r"GOCSPX-[\w-]{28}"),
    SecretShape("An Azure storage key", r"AccountKey=[A-Za-z0-9+/]{86}=="),
    SecretShape("A Slack token", r"xox[abeprs]-\d[\w-]{30,}", r"xox[abeprs]-[0-9][\w-]{20,}"),
    SecretShape("A Slack webhook", r"hooks\.slack\.com/services/T\w{8,}/B\w{8,}/\w{24}"),
    SecretShape("A Stripe live key", r"k_live_(?<=[sr]k_live_)[A-Za-z0-9]{24,}"),
    SecretShape("A SendGrid key", r"SG\.[\w-]{22}\.[\w-]{43}"),
    SecretShape("An npm token", r"npm_[A-Za-z0-9]{36}\b", r"npm_[A-Za-z0-9]{36,}"),
    SecretShape("A PyPI token", r"pypi-AgE[\w-]{50,}"),
    SecretShape("A Hugging Face token", r"hf_[A-Za-z]{34}\b", r"hf_[A-Za-z0-9]{34,}"),
    SecretShape("A DigitalOcean token", r"do[opr]_v1_[0-9a-f]{64}"),
    SecretShape("An age key", r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    SecretShape("A JSON Web Token", None, r"eyJ(?<![\w-]{2}eyJ)[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}"),
    SecretShape("A password in a URL", None, r"""://[^\s/:@"\\]{,256}:(?P<secret>[^\s/"\\?#]{1,2048})@"""),
    SecretShape("A token in a URL", None, r"://(?P<secret>[\w-]{20,2048})[@:](?:(?<=@)|[\w\[\]-]{,32}@)"),
    SecretShape("A bearer token", None, r"Bearer (?P<secret>[\w.~+/-]{20,}=*)"),
)
