<?xml version="1.0" encoding="utf-8"?>
<rss version="2.0" xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd"><channel>
<title>Slow Coffee</title><link>https://coffee.example/</link><itunes:author>Slow Coffee Radio</itunes:author>
<item><title>Episode 41: Water is most of the cup</title><link>https://coffee.example/41</link>
<pubDate>Thu, 17 Sep 2026 06:00:00 GMT</pubDate><itunes:duration>47:12</itunes:duration>
<enclosure url="https://coffee.example/audio/slow-coffee-41.mp3" length="45312000" type="audio/mpeg"/>
<description>We brew the same beans with five kinds of water, and disagree about all of them.

Notes and recipes: https://coffee.example/41/notes</description></item>
<item><title>Episode 40: The grinder problem</title><link>https://coffee.example/40</link>
<pubDate>Thu, 10 Sep 2026 06:00:00 GMT</pubDate><description>Burrs, blades and a mortar.</description></item>
</channel></rss>
