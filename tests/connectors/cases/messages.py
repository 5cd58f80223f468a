from tests.connectors.case import PEOPLE, SourceCase, case
from tests.knowledge.slack import running_slack
from tests.support.imap import mail, running_dovecot


def served(connection, table, send, secret):
    def sent(*names):
        for name in names:
            send(name)
        return [{"text": name} for name in names]

    broken = connection.model_copy(update={"secret": connection.secret | {secret: "not-the-secret"}})
    rows = sent(*(person["name"] for person in PEOPLE))
    return SourceCase(connection, table, rows, add=lambda: sent("Grace"), broken=broken)


@case("slack", "source")
def slack(request):
    with running_slack() as server:
        yield served(server.connection, "support", server.post, "token")


@case("imap", "source")
def imap(request):
    def send(text):
        account.append("people", mail("Hello", text).as_bytes())

    with running_dovecot() as server, server.account() as account:
        account.create_folder("people")
        yield served(account.connection, "people", send, "password")
