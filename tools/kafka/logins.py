"""What a cluster needs to know of an outside service that vouches for clients."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path

from common import ToolError

FILE = "login.json"


@dataclass(frozen=True)
class Login:
    """tools/service leaves one in the folder of Keycloak, and of the KDC."""

    # It gets a listener of this name, and one with TLS whose name ends in _SSL.
    listener: str
    mechanism: str
    listener_settings: dict[str, str]
    # For the broker and for Java's clients alike.
    java_options: list[str]
    # They may do anything.
    users: list[str]
    # The settings of each way to log in, by its name.
    clients: dict[str, dict[str, str]]

    def save(self, directory: Path) -> None:
        (directory / FILE).write_text(json.dumps(dataclasses.asdict(self), indent=2) + "\n")

    @staticmethod
    def load(directory: Path, service: str, mechanism: str) -> "Login":
        try:
            login = Login(**json.loads((directory / FILE).read_text()))
            if login.mechanism == mechanism:
                return login
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (ValueError, TypeError) as error:
            raise ToolError(f"{directory / FILE} does not describe a login: {error!r}") from error
        raise ToolError(f"{directory} is not the folder that `tools/service up {service}` has written")
