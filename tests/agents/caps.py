"""What services send once an account has reached a limit that lasts for hours or more."""

from fixtures.scripted_api import Reply

# 2100-01-01 at 00:00 UTC.
END = 4_102_444_800
REGAIN = "You will regain access on 2100-01-01 at 00:00 UTC."


def error(status: int, message: str, headers: dict[str, object] | None = None, **details: object) -> Reply:
    return Reply(message, status=status, headers=headers or {}, details=details)


TIER = error(
    429,
    "You have reached your API usage limits: your organization has crossed its monthly API usage threshold, "
    f"set based on your organization's API tier. {REGAIN}",
    type="rate_limit_error",
    details={"error_code": "enforced_spend_limit_reached"},
)
OWN = error(400, f"You have reached your specified API usage limits. {REGAIN}", type="invalid_request_error")
PROJECT = error(429, "Request denied.", code="project_spend_limit_exceeded")
CHATGPT = error(429, "The usage limit has been reached", type="usage_limit_reached", plan_type="plus", resets_at=END)
GOOGLE = error(429, "Your project has exceeded its monthly spending cap. Please go to AI Studio.")


def subscription(period: str) -> Reply:
    """Anthropic's, where the words are those of any rate limit."""
    told = {"status": "rejected", "reset": END, "representative-claim": period}
    headers: dict[str, object] = {f"anthropic-ratelimit-unified-{name}": value for name, value in told.items()}
    return error(429, "This request would exceed your account's rate limit.", headers, type="rate_limit_error")
