<?xml version="1.0" encoding="UTF-8"?>
<TEI xmlns="http://www.tei-c.org/ns/1.0" xml:lang="it">
  <teiHeader>
    <fileDesc>
      <titleStmt><title>Sample: a diary of the Aventine</title></titleStmt>
      <publicationStmt><p>Part of DELICATE's demonstration.</p></publicationStmt>
      <sourceDesc><p>A sample written by a language model. It is no historical source.</p></sourceDesc>
    </fileDesc>
    <profileDesc><creation><date when="1924-07-01"/></creation></profileDesc>
  </teiHeader>
  <text>
    <body>
      <dateline><placeName>Roma</placeName>, 1 luglio 1924</dateline>
      <p>Le opposizioni hanno lasciato la <orgName>Camera</orgName>. <persName>Amendola</persName> è persuaso che la questione morale basterà a far cadere <persName>Mussolini</persName>; <persName>Turati</persName> lo segue, e con lui il <orgName>Partito Popolare</orgName>, guidato ora da <persName>De Gasperi</persName>. <persName>Gramsci</persName> vorrebbe invece lo sciopero generale.</p>
      <p>Il vecchio <persName>Giolitti</persName> resta al suo banco, e <persName>Orlando</persName> tace. <persName>Croce</persName> ha votato ancora la fiducia, mentre <persName>Gentile</persName> lascia il ministero. Da <placeName>Milano</placeName> il senatore <persName>Albertini</persName> schiera il <orgName>Corriere della Sera</orgName> contro il governo, ed <persName>Einaudi</persName> scrive da <placeName>Torino</placeName>, dove <persName>Gobetti</persName> non si stanca di stampare.</p>
      <p>Stasera, lungo il <placeName>Tevere</placeName>, ho sentito dire che <persName>Amendola</persName> tornerà a <placeName>Salerno</placeName> fra i suoi elettori. Non lo credo: l'<placeName>Italia</placeName> si decide a <placeName>Roma</placeName>.</p>
    </body>
  </text>
</TEI>
