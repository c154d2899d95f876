// Runs in Thunderbird's main window, before each script of thunderbird.py.
const [args, done] = arguments;
const { MailServices } = ChromeUtils.importESModule("resource:///modules/MailServices.sys.mjs");
const win = Services.wm.getMostRecentWindow("mail:3pane");
const server = MailServices.accounts.allServers.find(each => each.prettyName == "Feeds");
const timers = ChromeUtils.importESModule("resource://gre/modules/Timer.sys.mjs");  // a dialog stops the window's own
const sleep = ms => new Promise(resolve => timers.setTimeout(resolve, ms));

async function until(what, probe) {
  for (const end = Date.now() + 60000; Date.now() < end; await sleep(100)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error("timed out waiting for " + what);
}

const child = (parent, name) => parent?.subFolders.find(f => f.name.toLowerCase() == name.toLowerCase());
const find = path => path.split("/").reduce(child, server.rootFolder);
const header = (folder, subject) => [...folder.messages].find(m => m.mime2DecodedSubject.includes(subject));

const threePanes = () => until("the mail tab", () => {
  const pane = win.document.getElementById("tabmail")?.currentAbout3Pane;
  return pane?.document.readyState == "complete" && pane.folderTree && pane;
});

async function discover(path) {
  await threePanes();
  return until("the folder " + path, async () => {
    if (!find(path)) {
      server.performExpand(win.msgWindow);
      await sleep(1500);
    }
    return find(path);
  });
}

const read = async (path, subject) => show(await discover(path), subject);

async function show(folder, subject) {
  const pane = await threePanes();
  pane.displayFolder(folder);
  const message = await until("the message " + subject, () => header(folder, subject));
  await until("its row", () => pane.gDBView?.findIndexOfMsgHdr(message, true) < pane.gDBView?.rowCount);
  await sleep(500);
  pane.threadTree.selectedIndex = pane.gDBView.findIndexOfMsgHdr(message, true);
  const shown = () => pane.messageBrowser.contentWindow;
  await until("its headers", () => shown()?.gMessage?.messageId == message.messageId && shown().msgLoaded);
  return until("its body", () => shown().getMessagePaneBrowser().contentDocument
    ?.querySelector(".moz-text-html, .moz-text-plain, .moz-text-flowed")?.innerText.trim());
}

async function send(to, password, subject, attachmentUrl) {
  if (password) MailServices.outgoingServer.defaultServer.password = password;
  const make = (name, kind) => Cc[`@mozilla.org/messengercompose/${name};1`].createInstance(kind);
  const params = make("composeparams", Ci.nsIMsgComposeParams);
  params.composeFields = Object.assign(make("composefields", Ci.nsIMsgCompFields), { to, subject });
  params.composeFields.addAttachment(Object.assign(make("attachment", Ci.nsIMsgAttachment), { url: attachmentUrl }));
  params.identity = MailServices.accounts.getFirstIdentityForServer(server);
  MailServices.compose.OpenComposeWindowWithParams(null, params);
  const composer = await until("the compose window", () => {
    const opened = Services.wm.getMostRecentWindow("msgcompose");
    return opened?.composeEditorReady && opened;
  });
  await sleep(1000);
  composer.SendMessage();
  await until("the message to go", () => composer.closed);
}

// Answers the password dialog as a user does.
async function typePassword(password) {
  const dialog = await until("the password dialog", () => [...Services.wm.getEnumerator(null)]
    .find(each => each.document.getElementById("password1Textbox") && each.Dialog?.ui));
  await sleep(500);
  dialog.document.getElementById("password1Textbox").value = password;
  dialog.document.getElementById("checkbox").checked = true;
  dialog.document.querySelector("dialog").acceptDialog();
}

const newsServer = () => MailServices.accounts.findServer("", "127.0.0.1", "nntp");

// Makes a news account, subscribes to one group, and returns all that the server lists.
async function joinNews(port, password, group) {
  await threePanes();
  const news = MailServices.accounts.createIncomingServer(null, "127.0.0.1", "nntp");
  news.port = port;
  const account = MailServices.accounts.createAccount();
  account.addIdentity(MailServices.accounts.createIdentity());
  account.incomingServer = news;
  const login = Cc["@mozilla.org/login-manager/loginInfo;1"].createInstance(Ci.nsILoginInfo);
  login.init("news://127.0.0.1", null, "news://127.0.0.1", "reader", password, "", "");
  await Services.logins.addLoginAsync(login);
  news.rootFolder.QueryInterface(Ci.nsIMsgNewsFolder).groupUsername = "reader";
  news.rootFolder.groupPassword = password;
  let listed = false;
  const list = news.QueryInterface(Ci.nsISubscribableServer);
  list.subscribeListener = { OnDonePopulating() { listed = true; } };
  list.startPopulating(win.msgWindow, true, false);
  await until("the list of groups", () => listed);
  const below = path => list.getChildURIs(path).flatMap(each => list.hasChildren(each) ? below(each) : [each]);
  const groups = below("").sort();
  list.subscribe(group);
  list.commitSubscribeChanges();
  return groups;
}
