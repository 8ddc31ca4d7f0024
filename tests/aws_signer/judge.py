"""Signs with AWS's own code. Each line in has made-up keys and a time; each line out has what they give."""

import datetime
import json
import socket
import sys
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
from botocore import auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import CredentialProvider, Credentials


class Given(CredentialProvider):
    def __init__(self, credentials):
        self.credentials = credentials

    def load(self):
        return self.credentials


def sign(case):
    keys = Credentials(case["id"], case["secret"], case["token"] or None)
    token, _ = MSKAuthTokenProvider.generate_auth_token_from_credentials_provider(case["region"], Given(keys))

    connect = AWSRequest("GET", f"https://{case['host']}/", params={"Action": "kafka-cluster:Connect"})
    auth.SigV4QueryAuth(keys, "kafka-cluster", case["region"], expires=900).add_auth(connect)
    payload = {name.lower(): value for name, value in parse_qsl(urlsplit(connect.url).query)}

    post = AWSRequest("POST", case["url"], {"content-type": "application/x-www-form-urlencoded"}, case["body"])
    auth.SigV4Auth(keys, "sts", case["region"]).add_auth(post)
    return {"token": token, "payload": json.dumps(payload), "authorization": post.headers["Authorization"]}


def main():
    with mock.patch.object(socket, "socket", side_effect=AssertionError("the judge needs no network")):
        for line in sys.stdin:
            case = json.loads(line)
            now = datetime.datetime.fromtimestamp(int(case["now"]) // 1000, datetime.timezone.utc)
            with mock.patch.object(auth, "get_current_datetime", return_value=now):
                print(json.dumps(sign(case)))


main()
