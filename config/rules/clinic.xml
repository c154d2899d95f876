<!-- Finds the links of every XML page that uses this style sheet. Copy it into the home's rules/ folder. -->
<xmlhref>
  <xslsite>
    <xslfile>https://clinic.example/style/list.xsl</xslfile>
    <hreftext>notices/notice/heading</hreftext>
    <hreflink>notices/notice/target</hreflink>
  </xslsite>
</xmlhref>
