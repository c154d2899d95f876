CREATE TABLE public.accounts (
    id bigint NOT NULL,
    name text NOT NULL,
    password_hash text DEFAULT ''::text NOT NULL,
    message_key bytea NOT NULL,
    control_secret text DEFAULT ''::text NOT NULL,
    welcomed boolean DEFAULT false NOT NULL,
    report_month text DEFAULT ''::text NOT NULL,
    terms json DEFAULT '{}'::json NOT NULL
);
CREATE SEQUENCE public.accounts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.accounts_id_seq OWNED BY public.accounts.id;
CREATE TABLE public.addresses (
    account_id bigint NOT NULL,
    address text NOT NULL,
    subscription_id bigint NOT NULL
);
CREATE TABLE public.alembic_version (
    version_num text NOT NULL
);
CREATE TABLE public.choices (
    account_id bigint NOT NULL,
    scope text NOT NULL,
    options json NOT NULL
);
CREATE TABLE public.destinations (
    account_id bigint NOT NULL,
    url text DEFAULT ''::text NOT NULL,
    token text DEFAULT ''::text NOT NULL,
    error text DEFAULT ''::text NOT NULL
);
CREATE TABLE public.digest_pictures (
    item_id bigint NOT NULL,
    url text NOT NULL,
    content bytea NOT NULL
);
CREATE TABLE public.digest_shares (
    item_id bigint NOT NULL,
    subscription_id bigint NOT NULL,
    added_at double precision DEFAULT '0'::double precision NOT NULL,
    feed_title text DEFAULT ''::text NOT NULL,
    subject text DEFAULT ''::text NOT NULL,
    text text DEFAULT ''::text NOT NULL,
    html text DEFAULT ''::text NOT NULL
);
CREATE TABLE public.heritages (
    subscription_id bigint NOT NULL,
    facts json NOT NULL
);
CREATE TABLE public.items (
    id bigint NOT NULL,
    account_id bigint NOT NULL,
    subscription_id bigint NOT NULL,
    message_id text NOT NULL,
    date double precision DEFAULT '0'::double precision NOT NULL,
    story bigint,
    folder text,
    file text,
    edits bigint DEFAULT '0'::bigint NOT NULL
);
CREATE SEQUENCE public.items_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.items_id_seq OWNED BY public.items.id;
CREATE TABLE public.journal (
    id bigint NOT NULL,
    account_id bigint NOT NULL,
    subscription_id bigint,
    occasion text DEFAULT ''::text NOT NULL,
    noted_at double precision DEFAULT '0'::double precision NOT NULL,
    before json NOT NULL,
    undone_by text
);
CREATE SEQUENCE public.journal_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.journal_id_seq OWNED BY public.journal.id;
CREATE TABLE public.linked_feeds (
    source_id bigint NOT NULL,
    url text NOT NULL,
    etag text DEFAULT ''::text NOT NULL,
    last_modified text DEFAULT ''::text NOT NULL,
    further json NOT NULL,
    readers json DEFAULT '[]'::json NOT NULL,
    retry_at double precision DEFAULT '0'::double precision NOT NULL,
    downloaded_at double precision
);
CREATE TABLE public.newsgroups (
    account_id bigint NOT NULL,
    name text NOT NULL,
    folder text DEFAULT ''::text NOT NULL,
    created_at double precision DEFAULT '0'::double precision NOT NULL,
    highest bigint DEFAULT '0'::bigint NOT NULL
);
CREATE TABLE public.outbox (
    id bigint NOT NULL,
    account_id bigint NOT NULL,
    item_id bigint,
    replaces boolean DEFAULT false NOT NULL,
    folder text DEFAULT ''::text NOT NULL,
    message_id text DEFAULT ''::text NOT NULL,
    date double precision DEFAULT '0'::double precision NOT NULL,
    flags text DEFAULT ''::text NOT NULL,
    staged text,
    size bigint DEFAULT '0'::bigint NOT NULL,
    strikes bigint DEFAULT '0'::bigint NOT NULL,
    refusal text DEFAULT ''::text NOT NULL,
    added_at double precision DEFAULT '0'::double precision NOT NULL
);
CREATE TABLE public.outbox_contents (
    outbox_id bigint NOT NULL,
    content bytea NOT NULL
);
CREATE SEQUENCE public.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.outbox_id_seq OWNED BY public.outbox.id;
CREATE TABLE public.requests (
    id bigint NOT NULL,
    account_id bigint NOT NULL,
    key text,
    taken_at double precision DEFAULT '0'::double precision NOT NULL,
    content bytea
);
CREATE SEQUENCE public.requests_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.requests_id_seq OWNED BY public.requests.id;
CREATE TABLE public.responses (
    source_id bigint NOT NULL,
    deflated_body bytea NOT NULL,
    content_type text
);
CREATE TABLE public.sightings (
    id bigint NOT NULL,
    subscription_id bigint NOT NULL,
    item_id bigint NOT NULL,
    fingerprint bigint NOT NULL,
    guid bigint,
    link bigint,
    site bigint,
    title bigint,
    series bigint,
    date bigint,
    text bigint,
    media bigint,
    published boolean DEFAULT false NOT NULL,
    sketch bytea NOT NULL,
    text_version bigint DEFAULT '0'::bigint NOT NULL
);
CREATE SEQUENCE public.sightings_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.sightings_id_seq OWNED BY public.sightings.id;
CREATE TABLE public.sources (
    id bigint NOT NULL,
    url text DEFAULT ''::text NOT NULL,
    host text DEFAULT ''::text NOT NULL,
    address text DEFAULT ''::text NOT NULL,
    confined boolean DEFAULT false NOT NULL,
    private boolean,
    "user" text DEFAULT ''::text NOT NULL,
    password text DEFAULT ''::text NOT NULL,
    headers json DEFAULT '{}'::json NOT NULL,
    page text,
    further json DEFAULT '[]'::json NOT NULL,
    title text DEFAULT ''::text NOT NULL,
    site text DEFAULT ''::text NOT NULL,
    etag text DEFAULT ''::text NOT NULL,
    last_modified text DEFAULT ''::text NOT NULL,
    body_hash bigint,
    ttl bigint,
    due_at double precision DEFAULT '0'::double precision NOT NULL,
    retry_at double precision DEFAULT '0'::double precision NOT NULL,
    lease_holder text,
    lease_until double precision,
    attempted_at double precision,
    succeeded_at double precision,
    downloaded_at double precision,
    failing_since double precision,
    failures bigint DEFAULT '0'::bigint NOT NULL,
    error text DEFAULT ''::text NOT NULL,
    unreachable boolean DEFAULT false NOT NULL,
    gone boolean DEFAULT false NOT NULL
);
CREATE SEQUENCE public.sources_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.sources_id_seq OWNED BY public.sources.id;
CREATE TABLE public.subscriptions (
    id bigint NOT NULL,
    account_id bigint NOT NULL,
    source_id bigint NOT NULL,
    handle text DEFAULT ''::text NOT NULL,
    given_url text DEFAULT ''::text NOT NULL,
    listed_title text DEFAULT ''::text NOT NULL,
    listed_site text DEFAULT ''::text NOT NULL,
    behind bigint DEFAULT '0'::bigint NOT NULL,
    rule_error text DEFAULT ''::text NOT NULL,
    own_title text DEFAULT ''::text NOT NULL,
    category text DEFAULT ''::text NOT NULL,
    every bigint,
    paused boolean DEFAULT false NOT NULL,
    catch_up boolean DEFAULT false NOT NULL,
    ended boolean DEFAULT false NOT NULL,
    fetched_at double precision,
    news_at double precision,
    reported text DEFAULT ''::text NOT NULL,
    options json
);
CREATE SEQUENCE public.subscriptions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.subscriptions_id_seq OWNED BY public.subscriptions.id;
CREATE TABLE public.survivors (
    account_id bigint NOT NULL,
    message_id text NOT NULL,
    file text DEFAULT ''::text NOT NULL
);
CREATE TABLE public.topics (
    account_id bigint NOT NULL,
    message_id text NOT NULL,
    subscription_id bigint NOT NULL,
    folder text DEFAULT ''::text NOT NULL,
    offer text DEFAULT ''::text NOT NULL,
    category text DEFAULT ''::text NOT NULL
);
CREATE TABLE public.turns (
    account_id bigint NOT NULL,
    job text NOT NULL,
    holder text,
    rests_until double precision DEFAULT '0'::double precision NOT NULL
);
ALTER TABLE ONLY public.accounts ALTER COLUMN id SET DEFAULT nextval('public.accounts_id_seq'::regclass);
ALTER TABLE ONLY public.items ALTER COLUMN id SET DEFAULT nextval('public.items_id_seq'::regclass);
ALTER TABLE ONLY public.journal ALTER COLUMN id SET DEFAULT nextval('public.journal_id_seq'::regclass);
ALTER TABLE ONLY public.outbox ALTER COLUMN id SET DEFAULT nextval('public.outbox_id_seq'::regclass);
ALTER TABLE ONLY public.requests ALTER COLUMN id SET DEFAULT nextval('public.requests_id_seq'::regclass);
ALTER TABLE ONLY public.sightings ALTER COLUMN id SET DEFAULT nextval('public.sightings_id_seq'::regclass);
ALTER TABLE ONLY public.sources ALTER COLUMN id SET DEFAULT nextval('public.sources_id_seq'::regclass);
ALTER TABLE ONLY public.subscriptions ALTER COLUMN id SET DEFAULT nextval('public.subscriptions_id_seq'::regclass);
INSERT INTO public.accounts VALUES (1, 'reader', 'scrypt$16384$b85d2b900332374b4ffdbd71eeaf1a0d$76caad2feb3f695ba7fed0a5e3f533103e0f79d795111146a134cfc609308fa7', '\x73b750e8d3eee3ba3388bf19ccb1e37cb75b6d015e1b0b9266e1bda98894474c', 'b2fff9c85ac7911180a841d5', false, '2026-12', '{}');
INSERT INTO public.addresses VALUES (1, 'http://blog.example:80/feed?', 1);
INSERT INTO public.addresses VALUES (1, 'http://alerts.example:80/feed?', 2);
INSERT INTO public.alembic_version VALUES ('0002');
INSERT INTO public.choices VALUES (1, 'tech', '{"mute": ["advert"]}');
INSERT INTO public.destinations VALUES (1, '/home/reader/feedpost/Maildir', 'd659f351f3383a00a06df60a', '');
INSERT INTO public.items VALUES (1, 1, 1, '<8e65cf6550f61876c478bc9754ffd2a1@feedpost.localhost>', 1577836805, -1991598616334279124, 'Tech', '1798710145.M119636R35433c198702.feedpost,S=2669,W=2723', 0);
INSERT INTO public.items VALUES (2, 1, 1, '<231ac864368f130c8bbff6b03d6c0a57@feedpost.localhost>', 1577836801, -6889897517259006196, 'Tech', '1798710145.M253942Rdbc885d608ce.feedpost,S=3307,W=3379', 0);
INSERT INTO public.items VALUES (4, 1, 1, '<4812a032bd28703337889b008fb6790d@feedpost.localhost>', 1583107200, NULL, 'Tech', '1798710145.M254207Ra7bf4b27a6b1.feedpost,S=2343,W=2393', 0);
INSERT INTO public.items VALUES (5, 1, 1, '<8c4c7635724d67f23268cd592a6188e7@feedpost.localhost>', 1725170400, -2905730227836942824, 'Tech', '1798710145.M254251R986d1cc104d2.feedpost,S=2667,W=2721', 0);
INSERT INTO public.items VALUES (3, 1, 1, '<a0619d419ee46cfa29347e1024a9ba90@feedpost.localhost>', 1577836802, 2567385527944747381, 'Tech', '1798710145.M602158Rbccd022bdcd2.feedpost,S=2875,W=2929', 3);
INSERT INTO public.items VALUES (6, 1, 2, '<4ef03c9e538122e492912119d03299db@feedpost.localhost>', 1580544000, -1571393159143376355, 'Unsorted', '1798710145.M894105Re94561e4a7e6.feedpost,S=2656,W=2710', 0);
INSERT INTO public.journal VALUES (1, 1, 1, 'e9facc6038624e66e761f7bbfb33e2dcf77101de40b93c6abe507acaa802abf2', 1798710145.0442698, '{"ended": true}', NULL);
INSERT INTO public.journal VALUES (2, 1, 2, '200a73a717f128b4a713dff4eca4120deca44ce514817c9fa50f7c0030fe50dc', 1798710145.736107, '{"ended": true}', NULL);
INSERT INTO public.journal VALUES (3, 1, NULL, 'f6039ba6c0d95373826c6b5599fb61093d97e5a710ab526100d36c3193dc9f9a', 1798710146.0367925, '{"scope": "tech", "options": {}}', NULL);
INSERT INTO public.journal VALUES (4, 1, 2, '5999e56435dd886a3fb8ed21d42d24570ef363071f998097db38d285f8526ea6', 1798710146.0652597, '{"own_title": "", "category": "", "every": null, "paused": false, "ended": false, "options": {}, "page": null, "grant": {"url": "http://alerts.example/feed", "private": null, "user": "", "password": "", "headers": {}}}', NULL);
INSERT INTO public.responses VALUES (1, '\x7801bd544d4bc43010bdfb2b863d88a236d976f7a0c61e444450d0434fded2cdd806db2424a91fffde6975d7c2aeee7a11021dfa12e6cd7b2f113e0478411fb435179334e1935c2c6a690c36b9883a36985f36b612ecb3de133a62bb441e6c88305d62a2d1e639af6374e18cb1924e25f8265bd720738c760db05018165ebb48fdf2fd269ebbfd2a9e1735422d7d693b0fa5955e418b11ac81a2c3a0e43b48a340561e5141b4a03caa0a21d229633d7dbc812fd250e293f59f18fdf7da541050066b92be1b1bdaf5956e09f08b8b494f788d6fe24c35e9990936262c5c575ec98879ca537ec2a7b40acecffa357d146c898aaad32ad7ea84a61e4ac106d936a897eea41eed5a57ef5f448307e923c4579bc0bdc1048abe2a6a7222816bb22bd959a074934034d81681b29d04a25deb027dc70bdf284d4fe0fabc9aae2dd14336cac30f33dce231f053b8b3cf407ecfa81e9ce670c433ce4776ffe8ee6c457e9ca25f79cdb6f3e219e329eb23b885c30d360e0eb2c3158bdf6ee8fccf12ceb7535dbf27f34d31a0dee31808b67a8218bd4ff907a53f9323', '');
INSERT INTO public.responses VALUES (2, '\x78014d8f410bc2300c85effe8ab1bb4be949460c089ebde8c95b5d832b765d6933f1e75b3a26c23b24f978e43d4c39376f4ed9cde1d8ea4eb584c36842604f284e3cd3c973928cb06e3b74c2d3c6ae4b8e1c2cdb0da377e145a348ec014c7576fc3153f40c0815a2e53c2417a5bca4cbdc48322ee40ee1ff8e71799c8d3069a5d55ee9a29b3af44a15dd11368acfc559321aa10e086b38f85580d28fbe34364ee2', '');
INSERT INTO public.sightings VALUES (1, 1, 1, 7759852145855066366, -3346593455419342739, 8522432319183708119, 4840848963898463496, -701031878990912844, -5965212835934236587, 1577836805, -6931433911490903007, NULL, true, '\x502d5c2e277fb3ed', 1);
INSERT INTO public.sightings VALUES (2, 1, 2, 5554923999934606643, 6534366926336042706, -2575971169661459332, 4840848963898463496, 8444987850993959577, 2896468716579856356, 1577836801, 3635182731034652494, 969071879878043935, true, '\xbf111339ed547d64eb771383d587968e40a66bb8aab959c569d729e7bef526fd', 1);
INSERT INTO public.sightings VALUES (3, 1, 3, -1057671814671205147, 4984277450960022320, -6323120914671597429, 4840848963898463496, 9177657668484372943, 2896468716579856356, 1577836802, -9098602695439627825, NULL, true, '\xba04bf11ec231339ed547d64eb771383d587968e40a66bb8aab959c569d729e7bef526fd', 1);
INSERT INTO public.sightings VALUES (4, 1, 4, 7951056152029541787, NULL, NULL, NULL, 6261769917608730569, 2896468716579856356, 1583107200, -8177211692418702023, NULL, true, '\xca1e502d277fb3ed', 1);
INSERT INTO public.sightings VALUES (5, 1, 5, 8781572090862950439, NULL, 4845936130712261045, 4840848963898463496, 5990381867974925441, 2896468716579856356, 1725170400, -5385252944648107379, NULL, true, '\x502d277f698bb3ed', 1);
INSERT INTO public.sightings VALUES (6, 1, 3, -6814392744524295514, 4984277450960022320, -6323120914671597429, 4840848963898463496, 9177657668484372943, 2896468716579856356, 1577836802, 3078576981590782173, NULL, true, '\xba04bf11ec231339ed547d641d6aeb771383d587968e40a66bb8aab959c569d729e7bef526fd', 1);
INSERT INTO public.sightings VALUES (7, 1, 3, -2953031404881901311, 4984277450960022320, -6323120914671597429, 4840848963898463496, 9177657668484372943, 2896468716579856356, 1577836802, -104528558784050775, NULL, true, '\xba04bf11ec231339ed547d641d6aeb7745811383d587968e40a66bb8aab959c569d729e7bef526fd', 1);
INSERT INTO public.sightings VALUES (8, 1, 3, -1678014599082008941, 4984277450960022320, -6323120914671597429, 4840848963898463496, 9177657668484372943, 2896468716579856356, 1577836802, 3108844478924397751, NULL, true, '\xba04bf11ec231339c13ced547d641d6aeb7745811383d587968e40a66bb8aab959c569d729e7bef526fd', 1);
INSERT INTO public.sightings VALUES (9, 1, 3, 5534334161358085165, 4984277450960022320, -6323120914671597429, 4840848963898463496, 9177657668484372943, 2896468716579856356, 1577836802, -5491536118476534667, NULL, true, '\xba04bf11ce23ec231339c13ced547d641d6aeb7745811383d587968e40a66bb8aab959c569d729e7bef526fd', 1);
INSERT INTO public.sightings VALUES (10, 2, 6, -7986604373804162425, -6961044876021404389, -2083833445658549948, -6228303032889116327, -3675224499420368325, -3675224499420368325, 1580544000, -882014572830622916, NULL, true, '\x1f28bd5b', 1);
INSERT INTO public.sightings VALUES (11, 2, 6, 6604379392074770569, -5850623971846965598, -2083833445658549948, -6228303032889116327, -3675224499420368325, -3675224499420368325, 1580630400, -882014572830622916, NULL, true, '\x1f28bd5b', 1);
INSERT INTO public.sources VALUES (1, 'http://blog.example/feed', 'blog.example', 'http://blog.example:80/feed?', false, false, '', '', '{}', NULL, '[]', 'Blog', '', '', '', -6772871968553978492, NULL, 1798713471.4727597, 0, NULL, NULL, 1798710145.9747233, 1798710145.9747233, 1798710145.9747233, NULL, 0, '', false, false);
INSERT INTO public.sources VALUES (2, 'http://alerts.example/feed', 'alerts.example', 'http://alerts.example:80/feed?', false, false, '', '', '{}', NULL, '[]', 'Alerts', '', '', '', 7545159995187623251, NULL, 1798713423.4902642, 0, NULL, NULL, 1798710145.973395, 1798710145.973395, 1798710145.973395, NULL, 0, '', false, false);
INSERT INTO public.subscriptions VALUES (1, 1, 1, 'blog-example-8f4f8da9423b', 'http://blog.example/feed', '', '', 0, '', '', 'Tech', NULL, false, false, false, 1798710145.9747233, 1798710145.206363, '', NULL);
INSERT INTO public.subscriptions VALUES (2, 1, 2, 'alerts-example-a7e46cd348af', 'http://alerts.example/feed', '', '', 0, '', '', 'Travel', NULL, false, false, false, 1798710145.973395, 1798710145.866631, '', NULL);
SELECT pg_catalog.setval('public.accounts_id_seq', 1, false);
SELECT pg_catalog.setval('public.items_id_seq', 6, true);
SELECT pg_catalog.setval('public.journal_id_seq', 4, true);
SELECT pg_catalog.setval('public.outbox_id_seq', 9, true);
SELECT pg_catalog.setval('public.requests_id_seq', 1, false);
SELECT pg_catalog.setval('public.sightings_id_seq', 11, true);
SELECT pg_catalog.setval('public.sources_id_seq', 2, true);
SELECT pg_catalog.setval('public.subscriptions_id_seq', 2, true);
ALTER TABLE ONLY public.accounts
    ADD CONSTRAINT accounts_name_key UNIQUE (name);
ALTER TABLE ONLY public.accounts
    ADD CONSTRAINT accounts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkey PRIMARY KEY (version_num);
ALTER TABLE ONLY public.destinations
    ADD CONSTRAINT destinations_pkey PRIMARY KEY (account_id);
ALTER TABLE ONLY public.digest_shares
    ADD CONSTRAINT digest_shares_pkey PRIMARY KEY (item_id);
ALTER TABLE ONLY public.heritages
    ADD CONSTRAINT heritages_pkey PRIMARY KEY (subscription_id);
ALTER TABLE ONLY public.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.journal
    ADD CONSTRAINT journal_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.newsgroups
    ADD CONSTRAINT newsgroups_pkey PRIMARY KEY (account_id, name);
ALTER TABLE ONLY public.outbox_contents
    ADD CONSTRAINT outbox_contents_pkey PRIMARY KEY (outbox_id);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.responses
    ADD CONSTRAINT responses_pkey PRIMARY KEY (source_id);
ALTER TABLE ONLY public.sightings
    ADD CONSTRAINT sightings_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sources
    ADD CONSTRAINT sources_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.subscriptions
    ADD CONSTRAINT subscriptions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.survivors
    ADD CONSTRAINT survivors_pkey PRIMARY KEY (account_id, message_id);
ALTER TABLE ONLY public.topics
    ADD CONSTRAINT topics_pkey PRIMARY KEY (account_id, message_id);
ALTER TABLE ONLY public.turns
    ADD CONSTRAINT turns_pkey PRIMARY KEY (account_id, job);
CREATE INDEX ix_addresses_address ON public.addresses USING hash (address);
CREATE INDEX ix_addresses_subscription_id ON public.addresses USING btree (subscription_id);
CREATE INDEX ix_choices_account_id ON public.choices USING hash (account_id);
CREATE INDEX ix_digest_pictures_item_id ON public.digest_pictures USING hash (item_id);
CREATE INDEX ix_digest_shares_subscription_id_added_at ON public.digest_shares USING btree (subscription_id, added_at);
CREATE INDEX ix_items_folder ON public.items USING btree (folder);
CREATE INDEX ix_items_message_id ON public.items USING btree (message_id);
CREATE INDEX ix_items_story_account_id ON public.items USING btree (story, account_id);
CREATE INDEX ix_items_subscription_id ON public.items USING btree (subscription_id);
CREATE INDEX ix_journal_account_id ON public.journal USING btree (account_id);
CREATE INDEX ix_journal_noted_at ON public.journal USING btree (noted_at);
CREATE INDEX ix_journal_subscription_id ON public.journal USING btree (subscription_id);
CREATE INDEX ix_linked_feeds_source_id ON public.linked_feeds USING hash (source_id);
CREATE INDEX ix_outbox_account_id_id ON public.outbox USING btree (account_id, id);
CREATE INDEX ix_outbox_item_id ON public.outbox USING btree (item_id);
CREATE INDEX ix_requests_account_id ON public.requests USING btree (account_id);
CREATE INDEX ix_sightings_item_id ON public.sightings USING btree (item_id);
CREATE INDEX ix_sightings_subscription_id_date ON public.sightings USING btree (subscription_id, date);
CREATE INDEX ix_sightings_subscription_id_fingerprint ON public.sightings USING btree (subscription_id, fingerprint);
CREATE INDEX ix_sightings_subscription_id_guid ON public.sightings USING btree (subscription_id, guid);
CREATE INDEX ix_sightings_subscription_id_link ON public.sightings USING btree (subscription_id, link);
CREATE INDEX ix_sightings_subscription_id_text ON public.sightings USING btree (subscription_id, text);
CREATE INDEX ix_sightings_subscription_id_title ON public.sightings USING btree (subscription_id, title);
CREATE INDEX ix_sources_address ON public.sources USING hash (address);
CREATE INDEX ix_sources_attempted_at ON public.sources USING btree (attempted_at);
CREATE INDEX ix_sources_due_at ON public.sources USING btree (due_at);
CREATE INDEX ix_sources_host_due_at ON public.sources USING btree (host, due_at);
CREATE INDEX ix_sources_leased ON public.sources USING btree (host, lease_until) WHERE (lease_until IS NOT NULL);
CREATE INDEX ix_subscriptions_account_id ON public.subscriptions USING btree (account_id);
CREATE INDEX ix_subscriptions_source_id ON public.subscriptions USING btree (source_id);
CREATE INDEX ix_topics_subscription_id ON public.topics USING btree (subscription_id);
ALTER TABLE ONLY public.addresses
    ADD CONSTRAINT addresses_account_id_fkey FOREIGN KEY (account_id) REFERENCES public.accounts(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.addresses
    ADD CONSTRAINT addresses_subscription_id_fkey FOREIGN KEY (subscription_id) REFERENCES public.subscriptions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.choices
    ADD CONSTRAINT choices_account_id_fkey FOREIGN KEY (account_id) REFERENCES public.accounts(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.destinations
    ADD CONSTRAINT destinations_account_id_fkey FOREIGN KEY (account_id) REFERENCES public.accounts(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.digest_pictures
    ADD CONSTRAINT digest_pictures_item_id_fkey FOREIGN KEY (item_id) REFERENCES public.items(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.digest_shares
    ADD CONSTRAINT digest_shares_item_id_fkey FOREIGN KEY (item_id) REFERENCES public.items(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.digest_shares
    ADD CONSTRAINT digest_shares_subscription_id_fkey FOREIGN KEY (subscription_id) REFERENCES public.subscriptions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.heritages
    ADD CONSTRAINT heritages_subscription_id_fkey FOREIGN KEY (subscription_id) REFERENCES public.subscriptions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.items
    ADD CONSTRAINT items_account_id_fkey FOREIGN KEY (account_id) REFERENCES public.accounts(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.items
    ADD CONSTRAINT items_subscription_id_fkey FOREIGN KEY (subscription_id) REFERENCES public.subscriptions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.journal
    ADD CONSTRAINT journal_account_id_fkey FOREIGN KEY (account_id) REFERENCES public.accounts(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.journal
    ADD CONSTRAINT journal_subscription_id_fkey FOREIGN KEY (subscription_id) REFERENCES public.subscriptions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.linked_feeds
    ADD CONSTRAINT linked_feeds_source_id_fkey FOREIGN KEY (source_id) REFERENCES public.sources(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.newsgroups
    ADD CONSTRAINT newsgroups_account_id_fkey FOREIGN KEY (account_id) REFERENCES public.accounts(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_account_id_fkey FOREIGN KEY (account_id) REFERENCES public.accounts(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.outbox_contents
    ADD CONSTRAINT outbox_contents_outbox_id_fkey FOREIGN KEY (outbox_id) REFERENCES public.outbox(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_item_id_fkey FOREIGN KEY (item_id) REFERENCES public.items(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.requests
    ADD CONSTRAINT requests_account_id_fkey FOREIGN KEY (account_id) REFERENCES public.accounts(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.responses
    ADD CONSTRAINT responses_source_id_fkey FOREIGN KEY (source_id) REFERENCES public.sources(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.sightings
    ADD CONSTRAINT sightings_item_id_fkey FOREIGN KEY (item_id) REFERENCES public.items(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.sightings
    ADD CONSTRAINT sightings_subscription_id_fkey FOREIGN KEY (subscription_id) REFERENCES public.subscriptions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.subscriptions
    ADD CONSTRAINT subscriptions_account_id_fkey FOREIGN KEY (account_id) REFERENCES public.accounts(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.subscriptions
    ADD CONSTRAINT subscriptions_source_id_fkey FOREIGN KEY (source_id) REFERENCES public.sources(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.survivors
    ADD CONSTRAINT survivors_account_id_fkey FOREIGN KEY (account_id) REFERENCES public.accounts(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.topics
    ADD CONSTRAINT topics_account_id_fkey FOREIGN KEY (account_id) REFERENCES public.accounts(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.topics
    ADD CONSTRAINT topics_subscription_id_fkey FOREIGN KEY (subscription_id) REFERENCES public.subscriptions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.turns
    ADD CONSTRAINT turns_account_id_fkey FOREIGN KEY (account_id) REFERENCES public.accounts(id) ON DELETE CASCADE;
