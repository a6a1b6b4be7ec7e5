<?xml version="1.0" encoding="UTF-8"?>
<TEI xmlns="http://www.tei-c.org/ns/1.0" xml:lang="it">
  <teiHeader>
    <fileDesc>
      <titleStmt><title>Sample: a first night at La Scala</title></titleStmt>
      <publicationStmt><p>Part of DELICATE's demonstration.</p></publicationStmt>
      <sourceDesc><p>A sample written by a language model. It is no historical source.</p></sourceDesc>
    </fileDesc>
    <profileDesc><creation><date when="1887-02-06"/></creation></profileDesc>
  </teiHeader>
  <text>
    <body>
      <dateline><placeName>Milano</placeName>, 6 febbraio 1887</dateline>
      <p>Tutta <placeName>Milano</placeName> era ieri sera alla <placeName>Scala</placeName> per l'<title>Otello</title>. Dopo l'<title>Aida</title> nessuno sperava più un'opera da <persName>Verdi</persName>; ma il <persName>Ricordi</persName> ha saputo aspettare, e il <persName>Boito</persName> ha tratto da <persName>Shakespeare</persName> un libretto che vale il suo <title>Mefistofele</title>.</p>
      <p>Dirigeva il maestro <persName>Faccio</persName>. Erano venuti critici da <placeName>Parigi</placeName>, da <placeName>Londra</placeName> e da <placeName>Vienna</placeName>, e nei corridoi si disputava se <persName>Verdi</persName> abbia ascoltato troppo <persName>Wagner</persName>. Chi ricorda il <title>Lohengrin</title> a <placeName>Bologna</placeName> dice di sì; chi ama il <title>Rigoletto</title> e la <title>Traviata</title> risponde che questa è ancora la patria di <persName>Bellini</persName> e di <persName>Donizetti</persName>.</p>
      <p>Il <orgName>Corriere della Sera</orgName> racconta che la folla accompagnò il Maestro fino all'albergo. Egli non chiede che di tornare ai suoi campi, presso <placeName>Busseto</placeName>.</p>
    </body>
  </text>
</TEI>
