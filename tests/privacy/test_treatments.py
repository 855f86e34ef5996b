import pytest

from stream.config.dataset import Dataset
from stream.config.loading import validate
from stream.errors import Refused
from stream.profile.privacy import REDACTED, Treatment, redact_record, treatment_for
from tests.support.profiles import profile_of

KEEP, REDACT, DROP = Treatment.KEEP, Treatment.REDACT, Treatment.DROP

SENSITIVE = r"""
    password Password PASSWORD passwd pwd userPassword userpassword password_hash pass_phrase
    client_secret token accessToken refresh_tokens id_token token_value email_verification_token
    api_key apiKey APIKey apikey X-Api-Key aws_secret_access_key private_key
    Authorization headers.authorization Set-Cookie credentials.user
    card_number cardNumber cardNo credit_card cc_num cvv card.number cards[].number iban
    national_id nationalID ssn SSN social_security_number passport_no tax_id
    email eMail E-Mail email2 emails[] emailAddress user.email user\.email billing_email email_id
    phone phoneNumber phone_numbers[] telephone mobile mobile_number phone_home phone.national
    pw hashed_pw auth_header connection_string security_code id_card emailhash userphone
    session_id sessionId JSESSIONID PHPSESSID session.id sid cookie cookies[] setcookie csrf
    tokens tokens[] tokens.access access_tokens[] fcm_tokens new_tokens developer_token
    verification_code recovery_codes[] totp seed_phrase security_answer routing_number
    master_key ssh_key privkey app_key database_url webhook_url sentry_dsn basic_auth creds
"""
HARMLESS = """
    tokens_used email_verified emailVerified is_email_verified has_password password_changed_at
    prompt_tokens total_tokens max_tokens token_count token_type tokenizer token_usage.prompt
    email_opt_in emails_sent email_domain phone_type iphone microphone is_mobile mobile_app
    author author_id authorized key partition_key passenger compass secretary company japan
    card_type card.brand order.number id user.name shipping hotel spin
    usage.input_tokens completionTokens cache_read_input_tokens max_new_tokens tokens_per_second
    prompt_tokens_details.cached_tokens time_to_first_token session.duration session_count
    cookie_consent status_code country_code page_url sort_key
"""


def treat(path, **settings):
    return treatment_for(Dataset(**settings))(path)


def test_names_that_say_secret_or_personal_are_redacted_by_default():
    assert [path for path in SENSITIVE.split() if treat(path) is not REDACT] == []


def test_names_that_only_come_near_are_kept():
    assert [path for path in HARMLESS.split() if treat(path) is not KEEP] == []


@pytest.mark.parametrize(
    ("privacy", "path", "expected"),
    [
        ({"redact": ["user"]}, "user.address.city", REDACT),
        ({"redact": ["user"]}, "user[].age", REDACT),
        ({"redact": ["user"]}, "username", KEEP),
        ({"redact": ["user.name"]}, r"User\.Name", REDACT),
        ({"redact": ["lines.note"]}, "lines[].note", REDACT),
        ({"redact": ["lines[].note"]}, "lines[].note", REDACT),
        ({"redact": ["*.name"]}, "a.b.name", REDACT),
        ({"redact": ["why? [x]"]}, r"why? \[x\]", REDACT),
        ({"redact": ["a"], "drop": ["a.b"]}, "a.b", DROP),
        ({"release": ["email"]}, "email", KEEP),
        ({"release": ["email"]}, "user.email", REDACT),
        ({"release": ["user"]}, "user.email", REDACT),
        ({"release": ["email"]}, "email.subject", KEEP),
        ({"release": ["email"]}, "email.password", REDACT),
        ({"release": ["email.subject"]}, "email.subject", KEEP),
        ({"release": ["*"]}, "user.password", KEEP),
        ({"release": ["*"], "redact": ["email"]}, "email", REDACT),
    ],
)
def test_a_pattern_covers_its_field_and_what_that_holds(privacy, path, expected):
    assert treat(path, privacy=privacy) is expected


def test_a_redacted_field_keeps_counts_types_and_distinct_and_nothing_else():
    records = [{"pin": 4711}, {"pin": "0815"}, {"pin": None}, {"gone": 1}]
    profile = profile_of(records, privacy={"drop": ["gone"]})
    pin = profile.columns["pin"]
    assert list(profile.columns) == ["pin"]
    assert (pin.redacted, pin.present, pin.null, pin.missing, pin.distinct) == (True, 3, 1, 1, 2)
    assert (pin.types["integer"], pin.types["string"]) == (1, 1)
    assert (pin.min, pin.max, pin.mean, pin.quantile(0.5), pin.top()) == (*[None] * 4, [])


@pytest.mark.parametrize("pattern", ["lines[].p", "*.p"])
def test_an_included_field_in_an_array_is_still_missing_against_the_elements(pattern):
    profile = profile_of([{"lines": [{"p": 1}, {"q": 2}], "other": 3}], include=[pattern])
    assert profile.columns["lines[].p"].missing == 1
    assert not {"other", "lines[].q"} & set(profile.columns)


def test_exclude_wins_over_include():
    profile = profile_of([{"a": {"b": 1, "c": 2}}], include=["a"], exclude=["a.c"])
    assert set(profile.columns) == {"a", "a.b"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"segments": ["user.city"], "privacy": {"redact": ["user"]}}, "segment on 'user.city'"),
        ({"segments": ["shop"], "privacy": {"drop": ["sh*"]}}, "segment on 'shop'"),
        ({"segments": ["email"]}, "privacy.release"),
        ({"segments": ["[header].Authorization"]}, "privacy.release"),
        ({"segments": ["email"], "exclude": ["email"]}, "privacy.release"),
        ({"time_field": "born", "privacy": {"redact": ["born"]}}, "take the time from 'born'"),
    ],
)
def test_a_private_field_can_neither_segment_nor_give_the_time(settings, message):
    with pytest.raises(Refused, match=message):
        validate(Dataset, settings, "config")


def test_a_released_or_excluded_field_can_segment():
    settings = {"segments": ["phone", "shop"], "exclude": ["shop"]}
    assert Dataset(**settings, privacy={"release": ["phone"]}).segments == ("phone", "shop")


def test_a_record_is_redacted_as_its_profile_is():
    record = {
        "id": 1,
        "note": {"text": "gone"},
        "users": [{"email": "a@example.com", "age": 30}, {"email": None}],
        "credentials": {"keys": [1, 2]},
        "empty": {},
    }
    assert redact_record(record, Dataset(privacy={"drop": ["note"]})) == {
        "id": 1,
        "users": [{"email": REDACTED, "age": 30}, {"email": None}],
        "credentials": {"keys": [REDACTED, REDACTED]},
        "empty": {},
    }


@pytest.mark.parametrize("pattern", ["note.text", "*.text"])
def test_a_record_keeps_only_what_is_included(pattern):
    record = {"id": 1, "note": {"text": "a", "by": "b"}, "user": {"age": 30}}
    assert redact_record(record, Dataset(include=[pattern])) == {"note": {"text": "a"}}


@pytest.mark.parametrize("text", ['{"password": "x"}', ' [1,\n{"pin": 1}]', '{"pin": 12'])
def test_a_json_document_inside_a_string_is_redacted_in_a_record(text):
    record = {"payload": text, "parts": [text], "note": "[draft] {name}"}
    assert redact_record(record, Dataset()) == record | {"payload": REDACTED, "parts": [REDACTED]}


@pytest.mark.parametrize(
    ("patterns", "message"),
    [(["lines[*].note"], r"`\[\]`"), (["lines[0].note"], r"`\[\]`"), ("note", "expected a list")],
)
def test_patterns_that_would_protect_nothing_are_refused(patterns, message):
    with pytest.raises(Refused, match=message):
        validate(Dataset, {"privacy": {"drop": patterns}}, "the dataset")
