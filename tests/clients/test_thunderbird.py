from tests.support import showcase
from tests.support.environment import eventually
from tests.support.thunderbird import outgoing, thunderbird

_CHORES = """
const news = find("News"), post = n => [header(news, "Post " + n)], window = win.msgWindow;
server.rootFolder.createSubfolder("Saved", window);
const saved = await until("the new folder", () => find("Saved"));
for (const step of [
  () => news.markMessagesRead(post(2), true),
  () => news.markMessagesRead(post(2), false),
  () => news.markMessagesFlagged(post(3), true),
  () => MailServices.copy.copyMessages(news, post(4), saved, false, null, window, false),
  () => MailServices.copy.copyMessages(news, post(5), saved, true, null, window, false),
  () => news.deleteMessages(post(6), window, false, false, null, false),
]) { step(); await sleep(1000); }
"""


def test_reading_flagging_and_filing(feedpost, chores, tmp_path):
    with thunderbird(tmp_path / "client", feedpost.login()) as client:
        assert "Text of post number 1." in client.read("News", "Post 1")
        client.run(_CHORES)
        eventually(lambda: chores.flags(".Trash").keys() == {"Post 6"} and len(chores.flags(".News")) == 4)
    chores.check()


def test_mailing_an_opml_file_brings_new_folders(feedpost, site, tmp_path):
    (tmp_path / "feeds.opml").write_bytes(showcase.publish(site))
    account = feedpost.json("account")
    with feedpost.serving(), thunderbird(tmp_path / "client", feedpost.login(), outgoing(account)) as client:
        assert "starter tech" in client.read("Inbox", "Welcome")
        client.send(account, "My feeds", tmp_path / "feeds.opml")
        assert "added 4 feeds" in client.read("Inbox", "My feeds")
        eventually(lambda: len(feedpost.files()) == showcase.ITEMS + 1)  # and the copy in Sent
        assert {"Café", "R&D", "Node.js", "新闻"} <= set(client.folders("Tech/Node.js"))
        assert "The tap is your producer" in client.read("Tech/Node.js", "Back-pressure")
    assert feedpost.subjects(".Sent") == ["My feeds"]
