"""Field names that say secret or personal."""

import re

_WORDS = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[A-Z]")
_NUMBER = "(?:numbers?|num|nbr|nr|no)"

# These are found even at the end of a longer word, as in `userpassword`.
_UNMISTAKABLE = rf"""
    pass_?(?:word|wd|phrase|code)s?(?:hash)? | secrets? | credentials? | authori[sz]ation
  | (?:api|access|secret|private|priv|signing|encryption|license|auth|master|ssh|hmac)_?keys?
  | tokens? | cookies? | sess(?:ion)?_?(?:ids?|keys?)
  | (?:auth|verification|recovery|backup|reset|mfa|one_?time)_?codes? | security_?answers?
  | (?:seed|recovery)_?phrases? | (?:database|db|jdbc|webhook)_?ur[il]s?
  | (?:card|acct|account|routing|passport|tax|social_?security|insurance|licen[sc]e)_?{_NUMBER}
  | (?:credit|debit)_?cards? | social_?security | drivers?_?(?:s_)?licen[sc]e
  | national_?(?:id|identity|identifier) | tax_?id
  | emails?(?:addr|address|addresses|id|hash)? | (?:tele|cell|mobile|home|work|user)phones?
  | auth_?headers? | connection_?strings? | security_?codes?
"""
_WHOLE_WORDS = rf"""
    pwd? | passw | pin | t?otp | jwts? | bearer | [cx]srf | creds | dsn | mnemonic
  | (?:app|consumer|subscription|service_account)_?keys? | (?:basic|proxy|http)_?auth
  | pan | cvv | cvc | iban | ccn | cc_?{_NUMBER} | ssn | nino | cpf | aadhaa?r | passport
  | id_cards? | e_mails? | mail_?(?:addr|address|from|to)
  | phones? | (?:phone|mobile|cell|tel|contact)_?{_NUMBER}
  | tel | fax | msisdn
"""
_TERM = re.compile(rf"(?:{_UNMISTAKABLE}|(?<![a-z])(?:{_WHOLE_WORDS}))(?![a-z])", re.VERBOSE)
_ONLY_AS_LAST_WORD = re.compile(
    r"(?:^|_)(?:mobile|mail)$|^(?:auth|pass|sid)$|(?:user|admin|root|db|smtp)_pass$"
)

_ABOUT_BEFORE = re.compile(r"(?:is|has|was|can|allow|use|num|n|total|count|max|min)_")
_ABOUT_AFTER = re.compile(
    r"""_(?: verified|validated|valid|confirmed|enabled|disabled|required|present|changed|expired
           | sent|opened|clicked|bounced|used|usage|count|counts|length|limit|rate|attempts
           | type|kind|status|state|provider|domain|brand|model|os|country|method|policy|strength
           | at|date|time|timestamp|expiry|expires|expires_in|ttl|ms|amount
           | opt_in|optin|opt_out|optout|consent|notifications|campaign|template|frequency
         )(?:_id)?$""",
    re.VERBOSE,
)
_TOKEN_COUNT = re.compile(
    r"""(?:^|_)(?: prompt|completion|input|output|total|max|cached|read|write|creation|reasoning
                 | thinking|prediction|context|audio|image|text|max_new|generated|remaining|used
               )_?tokens$
      | tokens_(?:in|out|input|output|prompt|completion|total|remaining|details|per_\w+)$
      | (?:^|_)(?:to_first|per)_token$""",
    re.VERBOSE,
)
"""A language model's tokens, which are counted or timed. Any others may be secrets."""


def is_sensitive(key: str, parent: str = "") -> bool:
    """`email` is, and so is `number` under `card`. `email_verified` only tells about one."""
    name = _snake_case(key)
    if _ABOUT_BEFORE.match(name) or _ABOUT_AFTER.search(name) or _TOKEN_COUNT.search(name):
        return False
    if _TERM.search(name) or _ONLY_AS_LAST_WORD.search(name):
        return True
    last_word = _snake_case(parent).rpartition("_")[2].removesuffix("s")
    return _TERM.fullmatch(f"{last_word}_{name}") is not None


def _snake_case(key: str) -> str:
    return "_".join(_WORDS.findall(key)).lower()
