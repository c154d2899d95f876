<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:media="http://search.yahoo.com/mrss/"><title>Event Loop Workshop</title>
<entry><id>v1</id><title>Back-pressure, explained with a bathtub</title><link href="https://video.example/watch?v=tub"/>
<published>2026-09-16T17:00:00Z</published><media:group><media:thumbnail url="/tide.png"/>
<media:description>The tap is your producer and the plughole is your consumer.

0:00 The tap
4:30 The plughole
9:10 The mop

Code: https://video.example/tub</media:description></media:group></entry>
</feed>
