"""How a policy's forms are named in tables and figures."""

NO_GUARD, PUBLISHED, SERVED = " (no guard)", " (published)", " (served)"
CONSTANT, TUNED_RULE = "best constant", "tuned rule"
# Evaluations add these themselves, so no policy may take their names.
YARDSTICKS = ("baseline", CONSTANT, TUNED_RULE, "oracle")


def policy_of(label: str) -> str:
    return label.removesuffix(NO_GUARD).removesuffix(PUBLISHED).removesuffix(SERVED)


def is_second_form(label: str) -> bool:
    return label.endswith((NO_GUARD, SERVED))
