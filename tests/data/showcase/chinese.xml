<?xml version="1.0" encoding="gb2312"?>
<rss version="2.0"><channel><title>港口周报</title><link>https://gangkou.example/</link><language>zh-cn</language>
<item><title>北部航道疏浚工程提前完工</title><link>https://gangkou.example/17</link><author>编辑部</author>
<pubDate>2026/9/14 10:30:00</pubDate><description><![CDATA[<p>北部航道的疏浚工程比原计划提前两周完工，低潮时水深现已达到<b>七米</b>。</p>
<p>从下周一起，渡轮恢复原有班次。详情请看<a href="/shike">新的时刻表</a>。</p>]]></description></item>
</channel></rss>
