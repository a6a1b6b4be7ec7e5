<?xml version="1.0" encoding="UTF-8"?>
<TEI xmlns="http://www.tei-c.org/ns/1.0" xml:lang="it">
  <teiHeader>
    <fileDesc>
      <titleStmt><title>Sample: a letter from Recanati</title></titleStmt>
      <publicationStmt><p>Part of DELICATE's demonstration.</p></publicationStmt>
      <sourceDesc><p>A sample written by a language model. It is no historical source.</p></sourceDesc>
    </fileDesc>
    <profileDesc><creation><date when="1817-04-30"/></creation></profileDesc>
  </teiHeader>
  <text>
    <body>
      <dateline><placeName>Recanati</placeName>, 30 aprile 1817</dateline>
      <p>Amico carissimo, ho ricevuto da <placeName>Milano</placeName> il pacco dei libri, e con esso la lettera del <persName>Giordani</persName>, che mi è stata più cara di tutti. Il conte <persName>Monaldo Leopardi</persName> mi ha aperto la sua libreria, dove passo le giornate intere.</p>
      <p>Ho riletto l'<title>Iliade</title> come la tradusse il <persName>Monti</persName>, e non so dire se vi ammiri più <persName>Omero</persName> o il traduttore. Il giovane <persName>Leopardi</persName> ha voltato in versi un libro dell'<title>Eneide</title>, e parla di <persName>Virgilio</persName> e di <persName>Orazio</persName> come di gente di casa. Dice che dopo l'<persName>Alfieri</persName> e il <persName>Parini</persName> l'<placeName>Italia</placeName> non ha più avuto chi la scuotesse.</p>
      <p>Scrivetemi se è vero che il <persName>Mai</persName> ha trovato altre pagine di <persName>Cicerone</persName>, e che cosa si dice a <placeName>Milano</placeName> dell'articolo di <persName>Madame de Staël</persName>. Qui nelle <placeName>Marche</placeName> le nuove di <placeName>Roma</placeName> arrivano dopo un mese, e quelle di <placeName>Parigi</placeName> non arrivano affatto.</p>
    </body>
  </text>
</TEI>
