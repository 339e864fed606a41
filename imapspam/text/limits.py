"""How much of a message is read. They stand apart so that a quiet pass need load no parser."""

MAX_HEADER_BYTES = 1 << 16
MAX_MESSAGE_BYTES = 1 << 20  # once the parts that are never read have been dropped
MAX_RAW_BYTES = 40 << 20  # before that; most providers refuse mail that is larger
