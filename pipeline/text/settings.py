"""The `clean:` key of a data set."""

from pydantic import Field

from pipeline.base.settings import Settings


class CleanSettings(Settings):
    html: bool = True
    """Remove HTML tags and decode entities. Other text in angle brackets, such as `<기생충>`, stays."""
    whitespace: bool = True
    """Collapse runs of spaces and drop empty lines."""
    repeats: int = Field(3, ge=0, le=100)
    """Shorten longer runs of one letter or mark (`ㅋㅋㅋㅋㅋ`) to this many; never digits. 0 keeps them."""
    boilerplate: bool = False
    """Remove news bylines and copyright tails."""
    mask_emails: bool = False
    """Replace e-mail addresses with `[EMAIL]`."""
    mask_phones: bool = False
    """Replace Korean, North American and international phone numbers with `[PHONE]`."""
    mask_resident_numbers: bool = True
    """Replace Korean resident registration numbers with `[RRN]`."""
