<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="en">
<title>Tide Tables</title><link href="https://tides.example/"/><author><name>The harbour desk</name></author>
<entry><id>t4</id><title>Predicting the tide with twelve lines of code</title>
<link href="https://tides.example/twelve-lines"/><published>2026-09-18T08:30:00Z</published>
<link rel="replies" type="text/html" href="https://tides.example/twelve-lines#comments"/><category term="Models"/>
<content type="html" xml:base="/"><![CDATA[
<p>The sea is a sum of sines. Give each one a height, a speed and a head start, add them up, and you have
<a href="https://tides.example/tables">next week's table</a> to within a hand's width.</p>
<figure><img src="tide.png" alt="A week of tides"><figcaption>One week at the north pier, from neaps to springs.</figcaption></figure>
<pre><code>def height(hours):
    return sum(a * cos(w * hours - p) for a, w, p in WAVES)</code></pre>
<h2>Which waves matter</h2>
<table><tr><th>Name</th><th>Cause</th><th>Period</th></tr>
<tr><td>M2</td><td>The moon</td><td>12 h 25 min</td></tr><tr><td>S2</td><td>The sun</td><td>12 h</td></tr></table>
<blockquote><p>When the two agree, move your car off the slipway.</p></blockquote>
<ul><li>Wind and pressure are left out.</li><li>So is the ferry's wake.</li></ul>]]></content></entry>
<entry><id>t3</id><title>Why the harbour clock runs fifty minutes late</title><link href="https://tides.example/clock"/>
<published>2026-09-15T07:10:00Z</published><summary>It keeps the moon's time, and has done since it was built.</summary></entry>
<entry><id>t2</id><title>A gauge made from a drainpipe</title><link href="https://tides.example/gauge"/>
<published>2026-09-09T16:45:00Z</published><summary>Still water inside, a float on top, and a wheel that counts.</summary></entry>
<entry><id>t1</id><title>Spring tides have nothing to do with spring</title><link href="https://tides.example/springs"/>
<published>2026-09-02T09:00:00Z</published><summary>They come twice a month, all the year round.</summary></entry>
</feed>
