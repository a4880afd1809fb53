"""The stated limits."""

ARTIFACT_BYTES = 16 * 2**20
RUN_NODES = 100_000
NESTING = 100
PACK_FILE_BYTES = 64 * 2**20
REQUEST_CHARACTERS = 100_000
NOTE_CHARACTERS = 20_000
ARGUMENTS = 1_000
#: In one argument that comes as JSON inside a string.
JSON_VALUES = 1_000_000

# A reply stays under 10,000 bytes; these are the shares of its parts.
MESSAGE_BYTES = 3_400
PAGE_BYTES = 5_500
NEXT_ACTION_BYTES = 3_400
LISTED_TASKS = 20
WAIT_SECONDS = 40
